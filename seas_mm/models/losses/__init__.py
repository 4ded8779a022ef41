"""Losses on embeddings, and the memory that they read."""
