"""Protocols that judge PINCom and its rivals on held-out rows, and their figures."""
