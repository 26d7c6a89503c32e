"""Evaluation by double cross-validation: a workflow, at the path that the manual publishes."""
