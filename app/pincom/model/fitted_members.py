"""The fitted members side by side, with the views that they share."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pincom.arrays import Floats, Ints
from pincom.model.arithmetic import softmax, turned
from pincom.model.centroids import Centroids
from pincom.model.kernels import Kernel
from pincom.model.rows import Rows
from pincom.model.scores import MemberOutputs
from pincom.model.view import View

# Small enough for a block's intermediate arrays to stay in the processor's cache.
BLOCK_ROWS = 128


@dataclass(frozen=True)
class Member:
    """A kernel, the place of its view among the shared ones, and the classes it saw in training."""

    view: int
    kernel: Kernel
    classes: Ints

    def __call__(self, x: Floats, n_classes: int, absent: float) -> Floats:
        output = self.kernel(x)
        if len(self.classes) == n_classes:
            return output
        widened = np.full((n_classes, output.shape[1]), absent)
        widened[self.classes] = output
        return widened


@dataclass(frozen=True)
class DistanceGuard:
    """The class centres, with a view and classes as a member has."""

    view: int
    kernel: Centroids
    classes: Ints


@dataclass(frozen=True)
class FittedMembers:
    n_classes: int
    views: tuple[View, ...]
    members: tuple[Member, ...]
    centroids: DistanceGuard
    background: Member | None

    def outputs(self, rows: Rows) -> MemberOutputs:
        """Run every member on normalised rows, a block at a time."""
        if len(rows) <= BLOCK_ROWS:
            return self._of_block(rows)
        starts = range(0, len(rows), BLOCK_ROWS)
        return MemberOutputs.join([self._of_block(rows[i : i + BLOCK_ROWS]) for i in starts])

    def _of_block(self, rows: Rows) -> MemberOutputs:
        views = [view(rows) for view in self.views]
        seen = {place: turned(views[place]) for place in self._members_views}
        outputs = np.empty((len(self.members), self.n_classes, len(rows)))
        for place, member in enumerate(self.members):
            absent = -np.inf if member.kernel.gives_scores else 0.0
            outputs[place] = member(seen[member.view], self.n_classes, absent)
        guard = self.centroids
        distances = guard.kernel.distances(views[guard.view], guard.classes, outputs)
        if self.background is None:
            return MemberOutputs(outputs, distances, np.zeros(len(rows)))
        scores = self.background(seen[self.background.view], self.n_classes + 1, -np.inf)
        return MemberOutputs(outputs, distances, scores[-1] - scores[:-1].max(axis=0))

    @cached_property
    def _members_views(self) -> set[int]:
        return {member.view for member in (*self.members, self.background) if member is not None}


def apply_temperatures(outputs: MemberOutputs, inverse: tuple[float | None, ...]) -> None:
    """Turn scores into probabilities, in place; None marks a member that gives them already."""
    for place, factor in enumerate(inverse):
        if factor is not None:
            outputs.by_class[place] = softmax(outputs.by_class[place], factor)
