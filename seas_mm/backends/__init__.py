"""Faster twins of the layers in ``models``, swapped in when a run starts."""
