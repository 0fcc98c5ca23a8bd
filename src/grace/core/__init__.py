"""Frozen records, the gene catalogue, the table of reasons, and plumbing that all layers share."""
