"""What looks at a batch as a whole, and not at one row."""
