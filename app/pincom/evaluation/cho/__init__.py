"""Cho's protocol, and the experiments on his open questions."""
