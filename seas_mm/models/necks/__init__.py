"""Networks that turn a box's features into an embedding."""
