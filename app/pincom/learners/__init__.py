"""Fit base models and their preprocessing on one fold, and return them as plain arrays."""
