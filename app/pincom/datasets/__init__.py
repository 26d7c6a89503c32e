"""Read and check expression matrices, labels and gene sets, and write results."""
