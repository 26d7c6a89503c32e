"""How long work reports on itself."""

from collections.abc import Callable

# Called with a stage, the steps done, and the steps in all (0 if unknown). Raising cancels.
Progress = Callable[[str, int, int], None]
