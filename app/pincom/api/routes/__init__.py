"""The routes, one module for each thing that they act on."""
