"""Random forests and extremely randomised trees, on up to 256 bins a feature."""

import numpy as np

from pincom.arrays import Floats
from pincom.learners.task import Task
from pincom.learners.trees import grow_trees
from pincom.scoring.jit import Matrix, kernel
from pincom.scoring.kernels.forest import N_EDGES, Forest, to_bins

# Together these keep a split's four numbers within 16 bits.
MOST_TREE_ROWS = 40_000
MOST_TREE_FEATURES = 60_000


def fit_forest(task: Task, trees: int, oversample: bool = False, extra: bool = False) -> Forest:
    """A forest of `trees` trees, or a third as many on tall data, where each tree is steadier.

    With `extra`, every tree sees every row and each candidate split is cut at random.
    """
    task = task.at_most(MOST_TREE_ROWS)
    edges = bin_edges(task.x)
    bins = to_bins(np.ascontiguousarray(task.x.T), edges)
    pool = np.repeat(np.arange(len(task.y)), task.oversampled() if oversample else 1)
    trees = trees // 3 if task.tall else trees
    seed = int(task.rng.integers(1, 2**62))
    splits, starts, depth = grow_trees(bins, edges, task.y, pool, trees, extra, seed)
    return Forest(edges, splits, starts, task.n_classes, depth)


def bin_edges(x: Floats) -> Floats:
    """Midpoints between each feature's distinct values, thinned evenly to `N_EDGES`."""
    return _midpoints(np.sort(x.T.copy(), axis=1))


@kernel
def _midpoints(ordered: Matrix) -> Floats:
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
