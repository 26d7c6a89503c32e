"""From a labelled matrix to a version that is ready for the registry."""
