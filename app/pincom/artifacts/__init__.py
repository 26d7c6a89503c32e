"""The files behind model versions and jobs: where they lie, and how they are checked."""
