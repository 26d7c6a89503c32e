import numpy as np
import pytest
from scipy import stats

from pincom.errors import InputError
from pincom.fit.training_rows import choose_normaliser
from pincom.model.normalise import normalise
from pincom.model.rows import Rows

rng = np.random.default_rng(0)
INTENSITIES = rng.lognormal(3, 1.5, 200) * rng.lognormal(0, 0.3, (30, 200))
COUNTS = rng.poisson(INTENSITIES).astype(float)


def normalised(method, values, trained_on=COUNTS):
    normaliser = choose_normaliser(method, trained_on, np.arange(200))
    return normalise((normaliser,), Rows.of(values)).dense()


@pytest.mark.parametrize(
    ("values", "method"),
    [
        (COUNTS, "cpm"),
        (np.rint(INTENSITIES) * np.resize([1, 1.037], INTENSITIES.shape[1]), "cpm"),
        (rng.poisson(INTENSITIES / 200).astype(float), "cpm"),
        (INTENSITIES, "log2"),
        (INTENSITIES - 10, "asinh"),
        (np.log2(1 + COUNTS), "none"),
        (stats.zscore(INTENSITIES), "none"),
        (rng.integers(0, 3, (30, 200)).astype(float), "none"),
        (np.zeros((30, 200)), "none"),
    ],
)
def test_auto_takes_logarithms_only_of_unlogged_values(values, method):
    assert choose_normaliser("auto", values, np.arange(200)).method == method


def test_methods_match_their_definitions_and_leave_gaps_alone():
    values = COUNTS.copy()
    values[0, :3] = np.nan
    ranks = stats.rankdata(values, axis=1, nan_policy="omit") - 0.5
    expected = {
        "log2": np.log2(1 + values),
        "zscore": stats.zscore(values, axis=1, nan_policy="omit"),
        "rank": ranks / np.isfinite(values).sum(axis=1, keepdims=True),
        "unit": values / np.sqrt(np.nansum(values**2, axis=1, keepdims=True)),
    }
    for method, result in expected.items():
        assert normalised(method, values) == pytest.approx(result, nan_ok=True)


def test_counts_per_million_ignore_depth_and_absent_genes():
    assert normalised("cpm", COUNTS * 7) == pytest.approx(normalised("cpm", COUNTS))
    usual = COUNTS.mean(axis=0, keepdims=True)
    gapped = np.where(usual > np.quantile(usual, 0.9), np.nan, usual)
    kept = np.isfinite(gapped)
    assert normalised("cpm", gapped)[kept] == pytest.approx(normalised("cpm", usual)[kept])


@pytest.mark.parametrize("method", ["cpm", "zscore", "rank", "unit"])
def test_a_row_of_zeros_divides_by_nothing(method):
    assert np.isfinite(normalised(method, np.zeros((1, 200)))).all()


def test_logarithms_of_negative_values_are_refused():
    with pytest.raises(InputError, match="may be logarithms already"):
        normalised("log2", COUNTS, trained_on=COUNTS - 5)


def test_each_block_is_normalised_by_itself_and_other_columns_are_left():
    first, second = np.arange(0, 150, 2), np.arange(1, 150, 2)
    asked = (("log2", first), ("zscore", second))
    normalisers = tuple(choose_normaliser(method, COUNTS, own) for method, own in asked)
    found = normalise(normalisers, Rows.of(COUNTS)).dense()
    assert found[:, first] == pytest.approx(np.log2(1 + COUNTS[:, first]))
    assert found[:, second] == pytest.approx(stats.zscore(COUNTS[:, second], axis=1))
    assert (found[:, 150:] == COUNTS[:, 150:]).all()
