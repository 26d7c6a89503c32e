"""What the ensemble needs to know of a member."""

from collections.abc import Callable
from dataclasses import dataclass

from pincom.learners.task import Task
from pincom.learners.views import ViewPlan
from pincom.scoring.kernels import Kernel


@dataclass(frozen=True)
class Recipe:
    """How to fit one member. Past `exact_rows` rows it is approximated as `shortcut` says."""

    learn: Callable[[Task], Kernel]
    view: ViewPlan
    exact_rows: int | None = None
    shortcut: str = "is fitted on a sample of about {:,} rows"
    most_classes: int | None = None
