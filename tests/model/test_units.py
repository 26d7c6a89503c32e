import numpy as np
import pytest

from pincom.adaptation.batch_checks import ScaleCheck, unit_notes
from pincom.model.value_profile import ValueProfile
from tests.datasets.inputs import refused

MEANS = np.exp(np.random.default_rng(10).normal(5, 1.3, 120))
LENGTHS = np.exp(np.random.default_rng(11).normal(0, 0.8, 120))


def counts(seed, rows=60, depth=1.0, noise=0.3):
    rng = np.random.default_rng(seed)
    return rng.poisson(depth * MEANS * np.exp(rng.normal(0, noise, (rows, 120)))).astype(float)


def estimated(values):
    """Every other gene shares some of its reads."""
    return (values * np.where(np.arange(120) % 2, 1, 1.037)).round(3)


def per_million(values):
    return 1e6 * values / values.sum(axis=1, keepdims=True)


def warnings(training, query, **allowed):
    check = ScaleCheck(ValueProfile.of(training), **allowed)
    check.add(query)
    return check.warnings()


@pytest.mark.parametrize("rows", [1, 30])
@pytest.mark.parametrize("given", [2, np.e, 10])
@pytest.mark.parametrize("trained", [2, np.e, 10])
def test_another_base_is_refused_with_the_factor_that_undoes_it(trained, given, rows):
    training, query = np.log1p(counts(0)) / np.log(trained), np.log1p(counts(1, rows))
    if trained == given:
        assert not warnings(training, query / np.log(given))
        return
    with refused("other_scale", "another base", f"{np.log(given) / np.log(trained):.4f}"):
        warnings(training, query / np.log(given))


def test_a_model_that_rescales_each_row_takes_a_near_base():
    assert not warnings(np.log1p(counts(0)), np.log2(1 + counts(1)), any_base=True)


def test_an_offset_only_raises_a_doubt_about_the_base():
    [doubt] = warnings(np.log1p(counts(0)), np.log1p(counts(1)) + 2.6)
    assert "seems to have another base" in doubt


@pytest.mark.parametrize("rows", [1, 30])
@pytest.mark.parametrize("total", [1e6, 2e3, 300])
@pytest.mark.parametrize("training", [counts(0), estimated(counts(0))])
def test_values_divided_by_gene_length_are_no_counts(training, total, rows):
    query = per_million(counts(1, rows) / LENGTHS) * total / 1e6
    with refused("other_scale", "TPM or FPKM"):
        warnings(training, query, any_depth=True)


def test_lengths_that_hide_among_wide_differences_get_a_warning():
    query = per_million(counts(1, noise=1.0) / LENGTHS)
    assert "TPM" in warnings(counts(0, noise=1.0), query, any_depth=True)[0]


@pytest.mark.parametrize("depth", [0.004, 0.25, 1, 40])
@pytest.mark.parametrize("training", [counts(0), estimated(counts(0))])
def test_counts_pass_at_any_depth_whole_estimated_or_per_million(training, depth):
    query = counts(1, depth=depth)
    for values in (query, estimated(query), per_million(query)):
        assert not warnings(training, values, any_depth=True)
    with refused("other_scale", "logarithms"):
        warnings(training, np.log2(1 + per_million(query)), any_depth=True)


def test_a_study_is_told_its_unit_only_where_that_differs():
    of_counts, of_logs = ValueProfile.of(counts(0)), ValueProfile.of(np.log1p(counts(0)))
    assert "TPM" in unit_notes(of_counts, per_million(counts(1) / LENGTHS))[0]
    assert "log2 in place of the natural" in unit_notes(of_logs, np.log2(1 + counts(1)))[0]
    for query in (counts(1), per_million(counts(1)), np.log1p(counts(1))):
        assert unit_notes(of_counts, query) == unit_notes(of_logs, query) == []
