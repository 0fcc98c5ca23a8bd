"""Evaluators: costs for recipes, estimated by the workers or timed on the user's workload."""
