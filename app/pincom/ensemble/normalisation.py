"""Choose each block's normalisation, from the values alone."""

import numpy as np

from pincom.arrays import Floats, Ints, column_means
from pincom.errors import InputError
from pincom.schemas.method import Normalisation
from pincom.scoring.normalise import Method, Normaliser

# With fewer columns than this a table is hardly an expression matrix, and is left alone.
_LEAST_FEATURES = 20
# On a log scale the largest values are within a few times the mean; unlogged, they are far above.
_HEAVY_TAIL = 8

DESCRIPTIONS: dict[Method, str] = {
    "log2": "log2(1 + value)",
    "asinh": "asinh, a logarithm that also takes negative values",
    "cpm": "counts per million, with log2 and a pseudo-count of one read",
    "zscore": "a z-score within each row",
    "rank": "ranks within each row",
    "unit": "scaling each row to unit length",
}


def choose_normaliser(asked: Normalisation, sample: Floats, columns: Ints) -> Normaliser:
    """From a sample of raw training rows, of shape (n, all features)."""
    values = sample[:, columns]
    present = values[~np.isnan(values)]
    method = _suited_method(values, present) if asked == "auto" else asked
    size = 1.0
    shares: Floats = np.empty(0)
    if method in ("cpm", "log2") and (present < 0).any():
        raise InputError(
            f"Normalisation {method!r} needs values that are not negative, and the lowest is "
            f"{present.min():g}. They may be logarithms already: use --normalise auto or none.",
            "bad_normalisation",
        )
    if method == "cpm":
        means = np.nan_to_num(column_means(values))
        shares = means / max(float(means.sum()), 1e-300)
        size = float(np.clip(np.median(np.nansum(values, axis=1)), 1, 1e6))
    elif method == "asinh":
        size = float(np.median(np.abs(present[present != 0])))
    return Normaliser(method, columns, size, shares)


def _suited_method(values: Floats, present: Floats) -> Method:
    if values.shape[1] < _LEAST_FEATURES or not present.any():
        return "none"
    sizes = np.abs(present[present != 0])
    top = np.quantile(sizes, 0.999)
    if present.min() >= 0 and (present == np.rint(present)).all():
        # Single-cell counts are small, but their zeros keep the mean far below the top.
        return "cpm" if top >= 5 and top > _HEAVY_TAIL * present.mean() else "none"
    # No logarithm of a measurement reaches 40.
    if top < 40 or top < _HEAVY_TAIL * np.median(sizes):
        return "none"
    if present.min() >= 0:
        return "log2"
    return "asinh" if -np.quantile(present, 0.001) < top / 3 else "none"
