"""A fitted model as plain arrays, and its scores for rows, without scikit-learn."""
