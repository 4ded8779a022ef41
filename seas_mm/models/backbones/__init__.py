"""Networks that turn an image into the stride-16 scene map."""
