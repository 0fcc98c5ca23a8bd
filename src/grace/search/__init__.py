"""Genetic operators and racing, which training and the stages share."""
