"""From pixels to boxes and vectors."""
