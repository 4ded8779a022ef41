"""Networks that turn an embedding into an identity vector."""
