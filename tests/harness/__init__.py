"""Real servers, workers and databases for the tests, all on loopback."""
