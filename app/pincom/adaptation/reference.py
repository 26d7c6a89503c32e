"""What adaptation keeps of the training rows, and the genes a query shares with them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from pincom.adaptation.scale import Scale, blocks, known_means, spaced
from pincom.arrays import Bools, Floats, Ints

_MOST_ROWS, _MOST_VALUES, _LEAST_CLASS_ROWS = 1500, 4_000_000, 10
_SURVEYED_ROWS = 500
_REFERENCE_GENES, _QUERY_GENES = 1000, 300


@dataclass(frozen=True)
class Reference:
    """A sample of the labelled training rows on a logarithmic scale, with gaps filled.

    Attributes
    ----------
    values, columns, starts : ndarray
        The rows in compressed sparse form.
    labels : ndarray of shape (n_rows,)
    mix : ndarray of shape (n_classes,)
        Each class's share of all training rows. The sample holds fewer of the large classes.
    variance : ndarray of shape (n_features,)
        With all classes weighted alike, so that the markers of a rare one count.
    library_shares : ndarray of shape (n_features,)
        Each gene's usual share of a row's counts.
    unlabelled : float
        The share of the training rows that had no class.
    table_mean : ndarray of shape (n_features,)
        Of the logarithms of all training rows, labelled or not.
    """

    scale: Scale
    values: Floats
    columns: Ints
    starts: Ints
    labels: Ints
    mix: Floats
    variance: Floats
    library_shares: Floats
    unlabelled: float
    table_mean: Floats

    @classmethod
    def of(cls, values: Any, y: Ints) -> Self:
        """From raw rows, dense or CSR, and their classes, numbered from 0 with none skipped.

        A row of class -1 is unlabelled.
        """
        scale, sizes, width = Scale.of(values), np.bincount(y[y >= 0]), values.shape[1]
        most = min(_MOST_ROWS, int(_MOST_VALUES / max(width * (1 - scale.zeros), 1)))
        caps = np.arange(_LEAST_CLASS_ROWS, _MOST_ROWS)
        cap = int(caps[np.minimum(sizes, caps[:, None]).sum(axis=1) <= most].max(initial=caps[0]))
        members = (np.flatnonzero(y == k) for k in range(len(sizes)))
        rows = np.concatenate([own[spaced(len(own), cap)] for own in members])
        logs, labels = np.vstack([scale.logs(block) for block in blocks(values, rows)]), y[rows]
        if (gaps := np.isnan(logs)).any():
            logs = np.where(gaps, known_means(logs), logs)
        places = np.flatnonzero(logs != 0)
        row_of, columns = np.divmod(places, width)
        found = logs.ravel()[places]
        weights = (1 / (len(sizes) * np.bincount(labels)))[labels][row_of]
        mean = np.bincount(columns, weights * found, width)
        variance = np.bincount(columns, weights * found * found, width) - mean**2
        counts = np.bincount(columns, np.abs(scale.raw(found)), width)
        surveyed = blocks(values, spaced(len(y), _SURVEYED_ROWS))
        return cls(
            scale=scale,
            values=found,
            columns=columns.astype(np.int32),
            starts=np.searchsorted(row_of, np.arange(len(rows) + 1)),
            labels=labels,
            mix=sizes / sizes.sum(),
            variance=np.where(variance > 1e-9 * mean**2, variance, 0.0),
            library_shares=counts / max(counts.sum(), 1e-300),
            unlabelled=float(np.mean(y < 0)),
            table_mean=known_means(np.vstack([scale.logs(block) for block in surveyed])),
        )

    @classmethod
    def of_labels(cls, values: Any, labels: Sequence[str], classes: Sequence[str]) -> Self:
        """A row whose label is none of the `classes` is unlabelled."""
        place = {name: k for k, name in enumerate(classes)}
        return cls.of(values, np.array([place.get(label, -1) for label in labels]))

    def logs(self, genes: Ints) -> Floats:
        """Of shape (n_rows, n_genes)."""
        places = np.full(len(self.variance), len(genes))
        places[genes] = np.arange(len(genes))
        logs = np.zeros((len(self.labels), len(genes) + 1), np.float32)
        logs[np.repeat(np.arange(len(logs)), np.diff(self.starts)), places[self.columns]] = (
            self.values
        )
        return logs[:, :-1].copy()

    def raw(self, rows: Ints) -> Floats:
        """Some rows on the training's own scale, of shape (len(rows), n_features)."""
        raw = np.zeros((len(rows), len(self.variance)), np.float32)
        for line, row in zip(raw, rows.tolist(), strict=True):
            own = slice(self.starts[row], self.starts[row + 1])
            line[self.columns[own]] = self.scale.raw(self.values[own])
        return raw

    def scale_for(self, shared: Bools) -> Scale:
        """The training's scale for rows that hold only some genes, and so less of a library."""
        share = self.library_shares[shared].sum() if self.scale.kind == "counts" else 1.0
        return replace(self.scale, size=float(self.scale.size * share))

    def shared_with(self, sample: Any, scale: Scale) -> tuple[Bools, Ints]:
        """Which features most query rows have; and those of them that vary most in either study.

        The query has a say because a class that training never saw has markers of its own.
        """
        rows = spaced(sample.shape[0], _SURVEYED_ROWS)
        known, total, squares = np.zeros((3, len(self.variance)))
        for block in blocks(sample, rows):
            logs = scale.logs(block)
            gaps = np.isnan(logs)
            logs = np.where(gaps, 0.0, logs).astype(float)
            known += len(logs) - gaps.sum(axis=0)
            total += logs.sum(axis=0)
            squares += np.einsum("ij,ij->j", logs, logs)
        shared = known > known.max() / 2
        places, counts = np.flatnonzero(shared), np.maximum(known, 1)
        ours, theirs = self.variance[places], (squares / counts - (total / counts) ** 2)[places]
        first = np.argsort(-ours, kind="stable")[:_REFERENCE_GENES]
        excess = theirs * ours[first].sum() - ours * theirs[first].sum()
        excess[first] = -np.inf
        chosen = np.union1d(first, np.argsort(-excess, kind="stable")[:_QUERY_GENES])
        return shared, places[chosen[(ours[chosen] > 0) | (theirs[chosen] > 1e-9)]]
