"""Building blocks shared by the components."""
