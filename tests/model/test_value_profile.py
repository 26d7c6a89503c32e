import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from pincom.adaptation.batch_checks import ScaleCheck, align_cohort
from pincom.model.value_profile import ValueProfile
from tests.datasets.inputs import refused


def logs(seed, rows=200):
    return np.random.default_rng(seed).normal(np.linspace(4, 10, 40), 1, (rows, 40))


def counts(seed, depth=1.0):
    return np.random.default_rng(seed).poisson(depth * 2 ** logs(seed)).astype(float)


def sparse_counts(seed):
    return np.random.default_rng(seed).poisson(np.geomspace(0.05, 12, 40), (200, 40)).astype(float)


@pytest.mark.parametrize(
    ("training", "query"),
    [
        (logs(0), counts(1)),
        (logs(0), logs(1) / np.log2(10)),
        (logs(0), logs(1) - logs(1).mean(axis=0)),
        (logs(0) - logs(0).mean(axis=0), logs(1)),
        (counts(0), logs(1)),
        (np.log1p(sparse_counts(0)), sparse_counts(1)),
        (sparse_counts(0), np.log1p(sparse_counts(1))),
    ],
    ids=["counts", "log10", "centred", "not centred", "logs", "cell counts", "cell logs"],
)
def test_another_scale_is_refused_with_both_ranges(training, query):
    with refused("other_scale", f"{query.max():.4g}", f"{training.max():.4g}"):
        ScaleCheck(ValueProfile.of(training), any_depth=True).add(query)


def test_counts_may_have_any_depth_only_where_the_model_divides_by_it():
    profile = ValueProfile.of(counts(0))
    assert not any(profile.other_scale(counts(1, depth=30), any_depth=True))
    assert all(profile.other_scale(counts(1, depth=30)))


def test_a_missing_block_with_a_scale_of_its_own_is_not_another_scale():
    values = np.hstack([logs(0), logs(1) - logs(1).mean(axis=0)])
    profile = ValueProfile.of(values)
    for block in (slice(40), slice(40, None)):
        query = values.copy()
        query[:, block] = np.nan
        assert not any(profile.other_scale(query))


def test_a_few_odd_rows_do_not_refuse_their_batch():
    check = ScaleCheck(ValueProfile.of(logs(0)))
    check.add(logs(1))
    check.add(counts(2)[:5])
    check.add(np.zeros((900, 40)))
    with refused("other_scale"):
        check.add(counts(2))


@given(
    arrays(
        float,
        array_shapes(min_dims=2, max_dims=2, max_side=14),
        elements=st.floats(-1e6, 1e6) | st.just(np.nan),
    )
)
def test_no_training_row_is_on_another_scale(values):
    assert not any(ValueProfile.of(values).other_scale(values))


def test_aligning_a_cohort_undoes_any_rising_distortion_and_keeps_gaps():
    profile, cohort = ValueProfile.of(logs(0, 2000)), logs(1, 500)
    cohort[0, 0] = np.nan
    aligned = align_cohort(profile, 2**cohort * np.arange(1, 41))
    assert np.isnan(aligned).sum() == 1
    assert np.nanmedian(np.abs(aligned - cohort)) < 0.1


def test_a_small_batch_is_not_aligned():
    with refused("cohort_too_small", "19"):
        align_cohort(ValueProfile.of(logs(0)), logs(1, 19))
