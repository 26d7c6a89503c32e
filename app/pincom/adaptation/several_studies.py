"""Tell which groups of a batch's rows are studies of their own, each to be adapted apart.

A column such as `group` or `batch` may as well hold patients, plates or sorted cell types. Those
are better adapted together, so groups are parted only on evidence.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from pincom.adaptation.correction import Alignment
from pincom.adaptation.difference import LEAST_ROWS, LEAST_SHARED_GENES, Difference
from pincom.adaptation.neighbours import group_means
from pincom.adaptation.reference import Reference
from pincom.adaptation.scale import Scale, filled_logs, standardised
from pincom.arrays import Bools, Floats

_MOST_STUDIES, _LEAST_SAMPLED_ROWS, _COMPARED_ROWS = 32, 15, 300
# In standard deviations a gene. Donors and plates reach 0.2, and studies start at 0.33.
_LEAST_SHIFT = 0.3
_SAME_GENES, _LEAST_CLASS_SHARE = 0.9, 0.08


def find_studies(
    reference: Reference, sample: Floats, groups: Sequence[str], sizes: Mapping[str, int]
) -> dict[str, int]:
    """The number of each group's study.

    Parameters
    ----------
    sample : ndarray of shape (n_rows, n_features)
    groups : sequence of str
        Of the sample's rows.
    sizes : mapping
        Each group's rows in the whole batch. One that the sample lacks joins the first study.
    """
    names = np.array(groups)
    ranked = sorted(set(groups), key=lambda name: (-sizes[name], name))
    if len(ranked) < 2 or sizes[ranked[1]] < LEAST_ROWS:
        return {}
    founders: list[_Group] = []
    numbers = {}
    for name in ranked:
        group = _Group(reference, sample[names == name])
        shifts = [group.shift_from(founder) for founder in founders]
        large = sizes[name] >= LEAST_ROWS and len(group.rows) >= _LEAST_SAMPLED_ROWS
        room = len(founders) < _MOST_STUDIES
        if not founders or (
            large and room and all(map(group.is_apart, founders, shifts, strict=True))
        ):
            numbers[name] = len(founders)
            founders.append(group)
        else:
            numbers[name] = int(np.argmin(shifts))
    return numbers if len(founders) > 1 else {}


class _Group:
    def __init__(self, reference: Reference, rows: Floats) -> None:
        self._reference, self.rows, self._scale = reference, rows, Scale.of(rows)
        self._shared, self._genes = reference.shared_with(rows, self._scale)

    def shift_from(self, other: _Group) -> float:
        """What no class mix explains of the gap between them; infinite if made differently."""
        both, either = self._shared & other._shared, self._shared | other._shared
        genes = other._genes[both[other._genes]]
        alike = self._scale.kind == other._scale.kind and both.sum() >= _SAME_GENES * either.sum()
        if not alike or len(genes) < LEAST_SHARED_GENES:
            return np.inf
        ours, theirs = (
            standardised(filled_logs(one.rows, one._scale, genes, _COMPARED_ROWS)[0])
            for one in (self, other)
        )
        means = group_means(standardised(self._reference.logs(genes)), self._reference.labels)
        axes = np.linalg.qr((means[1:] - means[0]).T)[0]
        ours, theirs = (rows - rows @ axes @ axes.T for rows in (ours, theirs))
        variance = max(float(theirs.var(axis=0).mean()), 1e-12)
        square = np.mean((ours.mean(axis=0) - theirs.mean(axis=0)) ** 2) / variance
        return float(np.sqrt(max(square - 1 / len(ours) - 1 / len(theirs), 0)))

    def is_apart(self, other: _Group, shift: float) -> bool:
        """One class cannot show whether it is shifted or a stranger, so two must be shared."""
        if len(self._genes) < LEAST_SHARED_GENES or shift <= _LEAST_SHIFT:
            return False
        return bool(np.isinf(shift) or np.count_nonzero(self._classes & other._classes) > 1)

    @cached_property
    def _classes(self) -> Bools:
        difference = Difference(self._scale, int(self._shared.sum()), self._genes)
        aligned = Alignment.of(self._reference, self.rows, difference)
        sizes = aligned.batch.sizes
        return np.asarray(sizes @ aligned.match.shares > _LEAST_CLASS_SHARE * sizes.sum())
