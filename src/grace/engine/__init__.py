"""The engine: puts questions to worker processes, here or on a cluster, through a cache."""
