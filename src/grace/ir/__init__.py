"""What is read from a module: its counts, features and slices, and the contract it must keep."""
