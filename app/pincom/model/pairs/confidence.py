"""From the members' scores to the chance that a pair is right, and its precision level."""

from dataclasses import dataclass

import numpy as np

from pincom.arrays import Bools, Floats, Ints
from pincom.model.confidence import Levels
from pincom.model.curves import Curves
from pincom.model.pairs.arithmetic import cap_by_parents, product, singles
from pincom.model.pairs.data import Sparse

# Below this confidence a pair has the level 0. Most pairs are, which saves looking them up.
LEAST_CONFIDENCE = 0.01
# Classes that hold up to these shares of the rows keep the promise among themselves, so that
# calls of a class that most rows have never pay for wrong calls of a rare one.
SIZE_BANDS = (0.1, 0.5)
_SUREST_ODDS = 15.0


def log_odds(chance: Floats) -> Floats:
    return np.asarray(np.log(chance / (1 - chance)))


@dataclass(frozen=True)
class Classes:
    """What the model knows of its classes apart from any row."""

    shares: Floats  # of the training rows, kept off 0 and 1
    related: Sparse  # (classes, classes): the few that share most rows with each; rows sum to 1
    links: Ints  # see `Hierarchy.links`
    depths: Ints

    @property
    def bands(self) -> Ints:
        return np.searchsorted(SIZE_BANDS, self.shares).astype(np.int64)

    def best(self, confidence: Floats) -> Ints:
        """Each row's surest class, among those that say something: not one that most rows have."""
        common = self.bands == len(SIZE_BANDS)
        return np.asarray((confidence - (common & ~common.all())).argmax(axis=1))

    def pooled(self, scores: Floats) -> Floats:
        """The members' mean as a probability; `scores` has the shape (members, rows, classes)."""
        return self._smoothed(scores.sum(axis=0) / len(scores))

    def evidence(self, scores: Floats) -> Floats:
        """The inputs of the net, of shape (inputs, rows, classes)."""
        shares, prior = self.shares, log_odds(self.shares)
        spread = np.sqrt(shares * (1 - shares))
        pooled = self.pooled(scores)
        gain, excess = log_odds(pooled) - prior, (pooled - shares) / spread
        related = (self.related.matrix @ singles(one.T) for one in (gain, excess))
        inputs = [
            prior,
            gain,
            *(log_odds(self._smoothed(scores)) - prior),
            *np.arcsinh((scores - shares) / spread),
            *(one.T for one in related),
            # A well-studied gene has more classes of every kind, and a distinctive one surer ones.
            np.log(pooled.sum(axis=1, keepdims=True) / shares.sum()),
            np.log(pooled.max(axis=1, keepdims=True)),
            np.log(np.sqrt((excess * excess).mean(axis=1, keepdims=True)) + 0.01),
        ]
        return np.stack(np.broadcast_arrays(*inputs), dtype=np.float32)

    def _smoothed(self, scores: Floats) -> Floats:
        return np.asarray((np.clip(scores, 0, 1) + 0.3 * self.shares) / 1.3)


@dataclass(frozen=True)
class PairNet:
    """The log odds that a pair gains over its class's share: linear, plus one ReLU layer."""

    weights: Floats  # (1 + units, inputs); the first row is the linear part
    bias: Floats
    output: Floats  # (units,)

    def __call__(self, classes: Classes, evidence: Floats) -> Floats:
        """Confidence, of shape (rows, classes). No class is above its parents."""
        layer = product(self.weights, evidence.reshape(len(evidence), -1))
        layer += self.bias[:, None]
        np.maximum(layer[1:], 0, out=layer[1:])
        gain = product(np.append(1, self.output)[None], layer).reshape(evidence.shape[1:])
        odds = np.clip(gain + log_odds(classes.shares), -_SUREST_ODDS, _SUREST_ODDS)
        confidence = singles(1 / (1 + np.exp(-odds)))
        cap_by_parents(confidence, classes.links)
        return confidence


@dataclass(frozen=True)
class PairCalibration:
    """What was measured for rows that are in one set of sources."""

    sources: Bools
    members: Bools  # those that need no other source
    net: PairNet
    by_band: Levels  # its last curve is that of each row's best class
    by_class: Levels

    def levels(self, classes: Classes, confidence: Floats) -> Floats:
        """Of shape (2, rows, classes): overall, and within the class."""
        levels = np.zeros((2, *confidence.shape), np.float32)
        rows, own = np.nonzero(confidence >= LEAST_CONFIDENCE)
        sure, own = confidence[rows, own].astype(np.float64), np.ascontiguousarray(own)
        levels[0, rows, own] = self.by_band(sure, classes.bands[own])[1]
        levels[1, rows, own] = self.by_class(sure, own)[1]
        for one in levels:
            cap_by_parents(one, classes.links)
        return levels

    def best_levels(self, confidence: Floats) -> Floats:
        """Of the rows' best classes, taken alone: there a sure row does not count many times."""
        return np.asarray(self.by_band(confidence, np.zeros(len(confidence), np.int64))[0])


def member_pins(pins: Curves, scores: Floats, active: Bools) -> Floats:
    """Of the same shape as `scores`, whose first axis is the members; NaN for one that sat out."""
    out = np.full(scores.shape, np.nan, np.float32)
    for member in np.flatnonzero(active).tolist():
        out[member] = pins[member](scores[member])
    return out
