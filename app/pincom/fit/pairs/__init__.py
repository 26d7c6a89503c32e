"""Training a model of (row, class) pairs."""
