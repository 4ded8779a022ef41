"""Train a SEAS model on unlabelled footage, from the labels that another model gives it."""
