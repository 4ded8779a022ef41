"""The `seas` command: argument parsing and printing."""
