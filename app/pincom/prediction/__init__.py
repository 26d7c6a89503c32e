"""Evaluation of a stored model: a workflow, at the path that the manual publishes."""
