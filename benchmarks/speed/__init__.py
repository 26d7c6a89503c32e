"""pincom beside its peers, with the same models, data and cores. See docs/speed.md."""
