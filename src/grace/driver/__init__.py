"""The driver: runs the stages, then the gates, on one unit. Every command that tunes uses it."""
