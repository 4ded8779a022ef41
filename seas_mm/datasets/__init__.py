"""One reader for each format, giving scenes, queries and galleries. Readers need no torch."""
