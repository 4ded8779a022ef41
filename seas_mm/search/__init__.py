"""Index images and videos, and find people in them."""
