"""Fit the net that turns held-out scores into confidence, and cross-fit it by groups of rows."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import expit

from pincom.arrays import Bools, Floats, Ints, chunks
from pincom.fit.learners.nets import adam
from pincom.model.hierarchy import Hierarchy
from pincom.model.pairs.arithmetic import singles
from pincom.model.pairs.confidence import Classes, PairNet, log_odds
from pincom.model.pairs.data import Sparse

_UNITS, _BATCH_PAIRS, _MOST_STEPS, _RATE = 16, 1024, 1500, 0.014
# Ridge penalties, in pairs of evidence.
_ON_LINEAR, _ON_UNITS = 1.0, 16.0
# An input that hardly varies must not be blown up: a held-out score falls by a trifle when the
# row's own class is left out, and the net could read the answer from that.
_LEAST_SPREAD = 0.1
_UNLIKELY_PAIRS = 150_000
# A smaller class is related to others by so few rows that each would find itself there.
_LEAST_RELATED_ROWS, _RELATED_CLASSES = 10, 12


def describe_classes(memberships: Sparse, names: list[str], hierarchy: Hierarchy | None) -> Classes:
    rows, tree = len(memberships.starts) - 1, hierarchy or Hierarchy({})
    shares = np.clip(memberships.column_sizes(), 0.25, rows - 0.25) / rows
    return Classes(singles(shares), _related(memberships), tree.links(names), tree.depths(names))


def _related(memberships: Sparse) -> Sparse:
    labels, sizes = memberships.matrix.tocsc(), np.maximum(memberships.column_sizes(), 1)
    parts = []
    for own in chunks(np.arange(len(sizes)), len(sizes)):
        overlap = (labels[:, own].T @ labels).toarray() ** 2 / sizes / sizes[own, None]
        overlap[sizes[own] < _LEAST_RELATED_ROWS] = 0
        overlap[np.arange(len(own)), own] = 1e-9  # a class that overlaps none stands for itself
        if len(sizes) > _RELATED_CLASSES:
            others = np.argpartition(-overlap, _RELATED_CLASSES, axis=1)[:, _RELATED_CLASSES:]
            np.put_along_axis(overlap, others, 0, axis=1)
        parts.append(sparse.csr_array(overlap / overlap.sum(axis=1, keepdims=True)))
    return Sparse.of(sparse.vstack(parts))


@dataclass(frozen=True)
class PairSample:
    """Every true or likely pair, and some of the others, weighted to stand for them all."""

    rows: Ints
    evidence: Floats  # (pairs, inputs)
    prior: Floats
    correct: Floats
    weights: Floats

    @classmethod
    def of(
        cls,
        classes: Classes,
        rows: Ints,
        scores: Floats,
        truth: Floats,
        total_pairs: int,
        learnable: Bools,
        rng: np.random.Generator,
    ) -> PairSample:
        """Of some `rows`, whose `scores` have the shape (members, rows, classes).

        Only the classes that are `learnable` are sampled.
        """
        chance = np.clip(8 * classes.pooled(scores) + truth, _UNLIKELY_PAIRS / total_pairs, None)
        row, own = kept = np.nonzero(rng.random(chance.shape, np.float32) < chance * learnable)
        evidence = classes.evidence(scores)[:, row, own].T
        weights = singles(1 / np.minimum(chance[kept], 1))
        return cls(rows[row], evidence, log_odds(classes.shares)[own], truth[kept], weights)

    @classmethod
    def join(cls, parts: list[PairSample]) -> PairSample:
        return cls(*map(np.concatenate, zip(*(vars(one).values() for one in parts), strict=True)))


def fit_net(sample: PairSample, kept: Ints, rng: np.random.Generator) -> PairNet:
    """On the pairs `kept`. With little evidence, the net shrinks to a logistic regression."""
    kept = rng.permutation(kept)
    x = sample.evidence[kept]
    centre, spread = x.mean(axis=0), np.maximum(x.std(axis=0), _LEAST_SPREAD)
    x = np.column_stack(((x - centre) / spread, np.ones(len(x), np.float32)))
    prior, correct, weights = sample.prior[kept], sample.correct[kept], sample.weights[kept]
    size = x.shape[1] * (1 + _UNITS)
    flat, slope, penalty = np.zeros((3, size + _UNITS), np.float32)
    (layer, output), (layer_slope, output_slope), (layer_penalty, _) = (
        (one[:size].reshape(x.shape[1], -1), one[size:]) for one in (flat, slope, penalty)
    )
    layer[:, 1:] = rng.normal(0, x.shape[1] ** -0.5, (x.shape[1], _UNITS))
    penalty[:] = _ON_UNITS / len(x)
    layer_penalty[:, 0], layer_penalty[-1] = _ON_LINEAR / len(x), 0.1 / len(x)

    def gradient(step: int) -> Floats:
        start = step * _BATCH_PAIRS % len(x) if len(x) > _BATCH_PAIRS else 0
        batch = slice(start := min(start, max(len(x) - _BATCH_PAIRS, 0)), start + _BATCH_PAIRS)
        inputs = x[batch]
        sums = inputs @ layer
        hidden = np.maximum(sums[:, 1:], 0)
        chance = expit(prior[batch] + sums[:, 0] + hidden @ output)
        error = (chance - correct[batch]) * weights[batch] / len(inputs)
        sums[:, 0], sums[:, 1:] = 1, (hidden > 0) * output
        layer_slope[:], output_slope[:] = (inputs.T * error) @ sums, error @ hidden
        return np.asarray(slope + penalty * flat)

    steps = int(np.clip(len(x) / 100, 250, _MOST_STEPS))
    adam(flat, gradient, steps, _RATE * (_MOST_STEPS / steps) ** 0.5)
    scaled = layer[:-1].T / spread
    return PairNet(singles(scaled), singles(layer[-1] - scaled @ centre), output.copy())


def mean_net(nets: list[PairNet]) -> PairNet:
    """One net whose log odds are the mean of theirs."""

    def joined(parts: list[Floats]) -> Floats:
        linear = np.mean([one[:1] for one in parts], axis=0)
        return np.concatenate([linear, *(one[1:] for one in parts)])

    output = np.concatenate([net.output for net in nets]) / len(nets)
    return PairNet(joined([n.weights for n in nets]), joined([n.bias for n in nets]), output)
