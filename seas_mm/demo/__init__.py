"""A first run on drawn people, with nothing to download."""
