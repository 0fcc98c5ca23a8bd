"""LLVM installations: finding and installing them, and reading what their tools write."""
