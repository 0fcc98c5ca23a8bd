"""Compares tuning methods on the same programs, under one limit of evaluations."""
