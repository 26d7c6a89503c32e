"""How long work reports on itself."""

from collections.abc import Callable

# Called with a stage, the steps done, and the steps in all (0 if unknown). Raising cancels.
Progress = Callable[[str, int, int], None]
# The stage that loads the kernels or, after an install, compiles them.
STARTING = "Starting"


def silent(stage: str, done: int, total: int) -> None:
    """The `Progress` of work that nobody watches."""
