"""The two heads that work on boxes: detection and re-identification."""
