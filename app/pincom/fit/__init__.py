"""All that learns from labels: folds, members, confidence and curves."""
