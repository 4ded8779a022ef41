"""Queries, ranking, thresholds and results."""
