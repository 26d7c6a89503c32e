"""Fit one member and its preprocessing on one fold, and return them as plain arrays."""
