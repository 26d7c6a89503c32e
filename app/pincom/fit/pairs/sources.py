"""Fit what each source needs to compare rows. None of it reads a class."""

from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.special import ndtri
from sklearn.utils.extmath import randomized_svd

from pincom.arrays import Floats, Ints, chunks, evenly
from pincom.model.curves import Curve, Curves
from pincom.model.pairs.arithmetic import singles
from pincom.model.pairs.data import GeneTable, Network, Sparse
from pincom.model.pairs.sources import (
    KeptSource,
    Located,
    NetworkSimilarity,
    NormalScores,
    TableSimilarity,
)

_KNOTS = 200
_MOST_FILLED_FEATURES = 400
_MOST_COMPONENTS = 256
# A row may lack as much as the emptiest hundredth of the training rows do, within these bounds.
_MISSING_BOUNDS = (0.25, 0.75)
TABLE_SHARPNESS, _NETWORK_SHARPNESS = 2.0, 2.0


def fit_normal_scores(values: Floats) -> NormalScores:
    missing = np.isnan(values).mean(axis=1)
    values, missing = values[missing < 1], missing[missing < 1]
    most = np.clip(np.quantile(missing, 0.99) if len(missing) else 0, *_MISSING_BOUNDS)
    fitted = NormalScores(Curves.of(map(_normal_curve, values.T)), None, float(most))
    if values.shape[1] > _MOST_FILLED_FEATURES or not len(values):
        return fitted
    scores = fitted(values).astype(np.float64)
    covariance = scores.T @ scores / len(scores) + 0.1 * np.eye(values.shape[1])
    return replace(fitted, precision=np.linalg.inv(covariance))


def _normal_curve(column: Floats) -> Curve:
    distinct, ties = np.unique(column[~np.isnan(column)], return_counts=True)
    if len(distinct) < 2:
        return Curve(np.zeros(1), np.zeros(1))
    scores = ndtri((np.cumsum(ties) - ties / 2) / ties.sum())
    scores -= np.average(scores, weights=ties)
    knots = np.unique(np.searchsorted(scores, np.linspace(scores[0], scores[-1], _KNOTS)))
    knots = knots[knots < len(scores)]
    return Curve(distinct[knots].astype(np.float64), scores[knots])


def keep_table(name: str, table: GeneTable) -> KeptSource:
    normal_scores = fit_normal_scores(table.values)
    present = np.flatnonzero(normal_scores.present(table.values))
    genes = tuple(table.genes[at] for at in present)
    return KeptSource(name, genes, normal_scores(table.values[present]))


def table_similarity(
    rows: Located, source: int, unit_length: bool = False, weights: Floats | None = None
) -> TableSimilarity:
    """`weights` are for the features or, in a wide table, for its principal components."""
    scores = singles(np.asarray(rows.positions[source], np.float32))
    sample = scores[evenly(np.flatnonzero(rows.present[source]), 5000)]
    projection = None
    if scores.shape[1] > _MOST_COMPONENTS:
        count = min(_MOST_COMPONENTS, len(sample))
        projection = singles(randomized_svd(sample, count, n_iter=2, random_state=0)[2].T)
    if weights is not None:
        projection = singles(np.diag(weights) if projection is None else projection * weights)
    empty = np.empty(0, np.float32)
    draft = TableSimilarity(source, projection, unit_length, empty, empty, 0.0)
    points = draft.embedded(scores)
    usual_distance = np.sqrt(2 * draft.embedded(sample).var(axis=0, dtype=np.float64).sum())
    return replace(
        draft,
        points=singles(points.T),
        squared_norms=(points * points).sum(axis=1),
        sharpness=TABLE_SHARPNESS / max(float(usual_distance), 1e-6),
    )


def network_similarity(
    network: Network, nodes: Ints, source: int, steps: int, hub_discount: float, own: float
) -> NetworkSimilarity:
    """A gene's link to itself weighs `own`, and each is divided by a power of its ends' degrees."""
    links = network.links.matrix
    links = links / links.data.mean() + own * sparse.eye_array(links.shape[0])
    discount = sparse.diags_array(links.sum(axis=1) ** -hub_discount)
    weighted = Sparse.of(discount @ links @ discount)
    draft = NetworkSimilarity(source, weighted, steps, np.empty(0), nodes, _NETWORK_SHARPNESS)
    parts = chunks(np.arange(weighted.width), weighted.width // 4 + 1)
    lengths = [np.linalg.norm(draft.reached(part, steps), axis=0) for part in parts]
    return replace(draft, lengths=singles(np.concatenate(lengths)))
