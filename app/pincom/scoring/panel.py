"""The fitted members side by side, with the views that they share."""

from dataclasses import dataclass

import numpy as np

from pincom.arrays import Floats, Ints
from pincom.scoring.arithmetic import softmax
from pincom.scoring.kernels import Kernel
from pincom.scoring.view import View

# Small enough for a block's intermediate arrays to stay in the processor's cache.
BLOCK_ROWS = 128


@dataclass(frozen=True)
class Member:
    """A kernel, the place of its view in the panel, and the classes it saw in training."""

    view: int
    kernel: Kernel
    classes: Ints

    def __call__(self, views: list[Floats], n_classes: int, absent: float) -> Floats:
        output = self.kernel(views[self.view])
        if len(self.classes) == n_classes:
            return output
        widened = np.full((n_classes, output.shape[1]), absent)
        widened[self.classes] = output
        return widened


@dataclass(frozen=True)
class Opinions:
    """What a panel makes of some rows. Rows run along the last axis."""

    outputs: Floats  # (members, classes, rows): probabilities, or scores until tempered
    distances: Floats  # (classes, rows), see Centroids
    background: Floats  # (rows,): how far the unlabelled rows' class leads; 0 without one

    def take(self, rows: Ints) -> "Opinions":
        return Opinions(*(array.take(rows, axis=-1) for array in vars(self).values()))

    @staticmethod
    def join(parts: "list[Opinions]") -> "Opinions":
        arrays = zip(*(vars(part).values() for part in parts), strict=True)
        return Opinions(*(np.concatenate(pieces, axis=-1) for pieces in arrays))


@dataclass(frozen=True)
class Panel:
    n_classes: int
    views: tuple[View, ...]
    members: tuple[Member, ...]
    centroids: Member
    background: Member | None

    def opinions(self, rows: Floats) -> Opinions:
        """Run every member on a block of normalised rows, of shape (n, features)."""
        views = [view(rows) for view in self.views]
        outputs = np.empty((len(self.members), self.n_classes, len(rows)))
        for place, member in enumerate(self.members):
            absent = -np.inf if member.kernel.gives_scores else 0.0
            outputs[place] = member(views, self.n_classes, absent)
        if self.background is None:
            lead = np.zeros(len(rows))
        else:
            scores = self.background(views, self.n_classes + 1, -np.inf)
            lead = scores[-1] - scores[:-1].max(axis=0)
        return Opinions(outputs, self.centroids(views, self.n_classes, 1.0), lead)


def temper(outputs: Floats, sharpness: tuple[float | None, ...]) -> None:
    """Turn scores into probabilities, in place; None marks a member that gives them already."""
    for place, factor in enumerate(sharpness):
        if factor is not None:
            outputs[place] = softmax(outputs[place], factor)
