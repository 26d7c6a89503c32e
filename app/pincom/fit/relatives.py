"""Find rows that are copies or close relatives, so that no split separates them.

A row judged by a model that saw its twin looks easier than a new row is, and the promise would
then be too high.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from pincom.arrays import Bools, Floats, Ints, chunks, connected, evenly, join_groups
from pincom.fit.learners.distance import pairwise_squared
from pincom.fit.learners.views import ViewFitter, ViewPlan
from pincom.fit.training_rows import TrainingRows
from pincom.parallel import in_threads

_NEIGHBOURS = 24
_CELL_ROWS = 2500
_SKETCH_FEATURES = 128
# A near-duplicate is this much closer than is usual between a row and its nearest other row.
_NEAR = 0.15
# Among independent rows, a gap of surprise s has a chance of about exp(-s).
_SURPRISE = 7.0
# Chance alone puts a few percent of the rows beside such a gap.
_CLUSTERED_SHARE = 0.15
_TIED_SHARE = 0.03


@dataclass(frozen=True)
class Relatives:
    groups: Ints
    copies: Ints  # for each row, how many rows are its duplicates, itself included
    clustered_rows: int

    @property
    def duplicate_rows(self) -> int:
        return int((self.copies > 1).sum())


def find_relatives(
    rows: TrainingRows,
    places: Ints,
    y: Ints,
    given: Ints | None,
    rng: np.random.Generator,
    threads: int = 1,
) -> Relatives:
    """Join the given groups with duplicates and, when no groups are given, with tight clusters."""
    x = _sketch(rows, places, y, rng, threads)
    _, first, copy_of = np.unique(x, axis=0, return_index=True, return_inverse=True)
    neighbours, distances = _nearest(x[first], rng, threads)
    # One pair of twins must not shrink the yardstick, nor may a table that is all twins.
    usual = np.median(distances[:, min(4, distances.shape[1] - 1)]) if distances.size else 0.0
    # In a dense region every row is near another, so the row's own surroundings count too.
    is_near = distances < _NEAR * np.minimum(usual, distances[:, -1:])
    near = _unless_whole_class(neighbours, is_near, y[first])
    groups = duplicates = near[copy_of]
    clustered = 0
    if given is not None:
        groups = join_groups(groups, given)
    elif (links := _cluster_links(distances, neighbours, y[first])) is not None:
        clusters = _unless_whole_class(neighbours, links, y[first])
        if _in_company(clusters) >= _CLUSTERED_SHARE * len(first):
            groups = join_groups(groups, clusters[copy_of])
            clustered = _in_company(groups)
    if np.ptp(groups) == 0:  # every row is tied to every other, which leaves nothing to hold out
        groups = np.arange(len(y)) if given is None else given
    groups = np.unique(groups, return_inverse=True)[1]
    copies = np.bincount(duplicates)[duplicates]
    return Relatives(groups, copies, clustered if clustered > _in_company(duplicates) else 0)


def _sketch(
    rows: TrainingRows, places: Ints, y: Ints, rng: np.random.Generator, threads: int
) -> Floats:
    """The rows on a common scale; a large table is projected at random, which keeps distances."""
    sample = evenly(np.arange(len(places)), 1000)
    everything = np.arange(rows.width, dtype=np.int64)
    view = ViewFitter(rows.take(places[sample]), y[sample]).fit(ViewPlan("common"), everything)
    if rows.width > _SKETCH_FEATURES and len(places) > _CELL_ROWS:
        view = replace(view, projection=rng.normal(size=(rows.width, _SKETCH_FEATURES)))
    parts = in_threads(lambda part: view(rows.take(part)), chunks(places, rows.width), threads)
    return np.vstack(parts, dtype=np.float32)


def _nearest(x: Floats, rng: np.random.Generator, threads: int) -> tuple[Ints, Floats]:
    """Each row's nearest others, closest first; among many rows, within cells of space."""
    count = min(_NEIGHBOURS, len(x) - 1)
    neighbours, distances = np.empty((len(x), count), np.int64), np.empty((len(x), count))

    def search(cell: Ints) -> None:
        points = x[cell].astype(np.float64)
        squared = pairwise_squared(points, points)
        np.fill_diagonal(squared, np.inf)
        closest = np.argpartition(squared, count - 1, axis=1)[:, :count]
        found = np.take_along_axis(squared, closest, axis=1)
        order = np.argsort(found, axis=1, kind="stable")
        neighbours[cell] = cell[np.take_along_axis(closest, order, axis=1)]
        distances[cell] = np.sqrt(np.take_along_axis(found, order, axis=1))

    in_threads(search, _cells(x, np.arange(len(x)), rng) if count else (), threads)
    return neighbours, distances


def _cells(x: Floats, places: Ints, rng: np.random.Generator) -> Iterator[Ints]:
    if len(places) <= _CELL_ROWS:
        yield places
        return
    one, other = rng.choice(places, 2, replace=False)
    for half in np.array_split(places[np.argsort(x[places] @ (x[one] - x[other]))], 2):
        yield from _cells(x, half, rng)


def _cluster_links(distances: Floats, neighbours: Ints, y: Ints) -> Bools | None:
    """Link each row to the neighbours before a gap in their distances, if many rows have one.

    Among independent rows in d dimensions, k * log(distance[k + 1] / distance[k]) is exponential
    with mean 1 / d for every k, so the median over all rows and ranks gives the yardstick.
    """
    if distances.shape[1] < 6:
        return None
    ranks = np.arange(1, distances.shape[1])
    gaps = ranks * np.diff(np.log(np.maximum(distances, 1e-12)), axis=1)
    yardstick = np.median(gaps) / np.log(2)
    if np.mean(gaps < 1e-6) > _TIED_SHARE:  # values on a coarse grid, whose gaps mean nothing
        return None
    surprise = gaps / yardstick
    # The gap at the edge of a class is no sign of a group.
    surprise[ranks + 1 > np.bincount(y)[y][:, None] / 2] = 0
    # Nor is one that the measurement noise alone could hide.
    surprise[gaps / ranks < 0.1] = 0
    edge, flagged = surprise.argmax(axis=1), surprise.max(axis=1) > _SURPRISE
    if flagged.mean() < _CLUSTERED_SHARE:
        return None
    # Once clusters are the rule, rows with a blurred edge are in one of the usual size too.
    edge = np.where(flagged, edge, int(np.median(edge[flagged])))
    links = np.arange(distances.shape[1]) <= edge[:, None]
    links &= flagged[:, None] | (y[neighbours] == y[:, None])
    own = np.arange(len(y))[:, None, None]
    return np.asarray(links & ((neighbours[neighbours] == own) & links[neighbours]).any(axis=2))


def _unless_whole_class(neighbours: Ints, links: Bools, y: Ints) -> Ints:
    """Connected rows share a number, except where they are over half of a class."""
    row, rank = np.nonzero(links)
    components = connected(row, neighbours[row, rank], len(y))
    n_classes = y.max() + 1
    cells, filled = np.unique(components * n_classes + y, return_counts=True)
    whole = cells[(filled > 2) & (filled > np.bincount(y)[cells % n_classes] / 2)] // n_classes
    return np.where(np.isin(components, whole), len(y) + np.arange(len(y)), components)


def _in_company(groups: Ints) -> int:
    return int((np.bincount(groups)[groups] > 1).sum())
