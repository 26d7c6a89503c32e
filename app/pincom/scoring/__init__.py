"""From a matrix of values to calls, on plain arrays and without scikit-learn."""
