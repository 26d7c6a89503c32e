"""Claims jobs, runs each in a child process, and records the outcome."""
