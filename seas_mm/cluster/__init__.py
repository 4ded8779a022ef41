"""Files read by Ray actors, for the one committer. Touches no store."""
