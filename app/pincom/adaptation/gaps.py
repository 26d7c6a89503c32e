"""How clearly a study's own rows part between each two classes.

Classes that never overlapped in training may run into each other in another laboratory's hands,
or part at another place. Along the axis between two classes, the study's rows are therefore
fitted as a mixture of two normal distributions with one variance.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pincom.adaptation.discriminant import expit
from pincom.arrays import Floats, Ints

_STEPS = 12
# As if by three rows that lie a fifth of the way between the classes from their own.
_PRIOR_ROWS, _PRIOR_VARIANCE = 3, 0.04
# Beyond these, a call is as sure as this evidence can make it.
_ODDS, _WIDTHS = (-3, 7), (0.3, 5)


@dataclass(frozen=True)
class Gaps:
    """Arrays of shape (n_classes, n_classes), for the axis from the second class to the first.

    `widths` are the distances between the mixture's two parts, in standard deviations.
    """

    separations: Floats
    middles: Floats
    slopes: Floats
    widths: Floats

    @classmethod
    def of(cls, scores: Floats, labels: Ints, separations: Floats) -> Self:
        """From the discriminant's scores of a study's rows, and their likeliest classes."""
        count = len(separations)
        places = _positions(scores, labels, separations)
        pairs = (labels[:, None] * count + np.arange(count)).ravel()

        def sums(values: Floats) -> Floats:
            return np.bincount(pairs, values.ravel(), count * count).reshape(count, count)

        own = np.ones_like(places)
        for _ in range(_STEPS):
            other = 1 - own
            sizes = sums(own) + sums(other).T + 1
            near = (sums(own * places) + sums(other * (1 - places)).T + 1) / sizes
            far = 1 - near.T
            squares = sums(own * (places - near[labels]) ** 2 + other * (places - far[labels]) ** 2)
            variance = squares + squares.T + _PRIOR_ROWS * _PRIOR_VARIANCE
            variance /= sizes + sizes.T - 2 + _PRIOR_ROWS
            middles, slopes = (near + far) / 2, (near - far) / variance
            own = expit(
                slopes[labels] * (places - middles[labels]) + np.log(sizes / sizes.T)[labels]
            )
        return cls(separations, middles, slopes, slopes * np.sqrt(variance))

    def __call__(self, scores: Floats, probabilities: Floats) -> Floats:
        """For a row's likeliest class against its next: the log odds, and the gap's log width."""
        second, first = np.argsort(probabilities, axis=1, kind="stable")[:, -2:].T
        places = _positions(scores, first, self.separations)[np.arange(len(first)), second]
        odds = self.slopes[first, second] * (places - self.middles[first, second])
        widths = self.widths[first, second]
        return np.column_stack((odds.clip(*_ODDS), np.log(widths.clip(*_WIDTHS))))


def _positions(scores: Floats, labels: Ints, separations: Floats) -> Floats:
    """Each row's place on the axis from every class to its own, of shape (n_rows, n_classes)."""
    lead = np.take_along_axis(scores, labels[:, None], axis=1) - scores
    return np.asarray((lead + separations.T[labels]) / (separations + separations.T)[labels])
