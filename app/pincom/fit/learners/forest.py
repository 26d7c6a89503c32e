"""Random forests and extremely randomised trees, on up to 256 bins a feature."""

import numpy as np
from numpy.typing import NDArray

from pincom.arrays import Floats
from pincom.fit.learners.task import Task
from pincom.fit.learners.trees import grow_trees
from pincom.model.jit import Matrix, kernel
from pincom.model.kernels.forest import FEATURE, LIMIT, N_EDGES, Forest, to_bins

# Together these keep a split's four numbers within 16 bits.
MOST_TREE_ROWS = 40_000
MOST_TREE_FEATURES = 60_000


def fit_forest(task: Task, trees: int, oversample: bool = False, extra: bool = False) -> Forest:
    """A forest of `trees` trees, or a third as many on tall data, where each tree is steadier.

    With `extra`, every tree sees every row and each candidate split is cut at random.
    """
    task = task.at_most(MOST_TREE_ROWS)
    x = np.ascontiguousarray(task.x.T)
    edges = _midpoints(np.sort(x, axis=1))
    bins = to_bins(x, edges)
    pool = np.repeat(np.arange(len(task.y)), task.oversampled() if oversample else 1)
    trees = trees // 3 if task.tall else trees
    seed = int(task.rng.integers(1, 2**62))
    splits, starts, depth = grow_trees(bins, edges, task.y, pool, trees, extra, seed)
    return Forest(_keep_used(edges, splits), splits, starts, task.n_classes, depth)


def _keep_used(edges: Floats, splits: NDArray[np.uint16]) -> Floats:
    """The edges that some split uses, with the splits' limits renumbered to match, in place.

    A wide table's trees use few, and binning new rows would be most of their work.
    """
    used, cuts = np.zeros(edges.shape, dtype=bool), (splits[:, FEATURE], splits[:, LIMIT])
    used[cuts] = True
    features, limits = np.nonzero(used)
    places = np.zeros(edges.shape, np.uint8)
    places[used] = np.arange(len(features)) - np.searchsorted(features, features)
    kept = np.full((len(edges), 2 ** (int(places.max()) + 1).bit_length() - 1), np.inf)
    kept[features, places[used]] = edges[features, limits]
    splits[:, LIMIT] = places[cuts]
    return kept


@kernel
def _midpoints(ordered: Matrix) -> Floats:
    """Between each feature's distinct values, thinned evenly to `N_EDGES`."""
    edges = np.full((len(ordered), N_EDGES), np.inf)
    middles = np.empty(ordered.shape[1])
    for j in range(len(ordered)):
        gaps = 0
        for i in range(1, ordered.shape[1]):
            if ordered[j, i] > ordered[j, i - 1]:
                middles[gaps] = (ordered[j, i] + ordered[j, i - 1]) / 2
                gaps += 1
        count = min(gaps, N_EDGES)
        for i in range(count):
            edges[j, i] = middles[i * (gaps - 1) // max(count - 1, 1)]
    return edges
