"""The durable queue: a table of jobs, each leased to one worker at a time."""
