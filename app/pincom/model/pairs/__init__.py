"""A model of (row, class) pairs, for rows that have any number of classes."""
