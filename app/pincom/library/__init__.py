"""The Python interface that needs no server: the estimator, and what takes one."""
