"""Training: the paper's three stages, which turn a corpus into a coreset."""
