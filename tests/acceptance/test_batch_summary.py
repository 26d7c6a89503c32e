import numpy as np
import pytest

from pincom.acceptance.batch_summary import BatchTotals
from pincom.acceptance.calls import accept
from pincom.schemas.method import CallOptions
from tests.blobs import quick

# The first two classes overlap, and the third stands apart.
CENTRES = np.array([[0, 0.0], [1.2, 0], [0, 9]])


def draw(classes, seed):
    return CENTRES[classes] + np.random.default_rng(seed).normal(size=(len(classes), 2))


@pytest.fixture(scope="module")
def scorer():
    y = np.tile([0, 1, 2, 2], 300)
    return quick().fit(draw(y, 0), y).scorer_


def totals(scorer, values, block=10**9, **options):
    asked = CallOptions(**options)
    found = BatchTotals(scorer, asked)
    for start in range(0, len(values), block):
        found.add(accept(scorer.score(values[start : start + block]), asked))
    return found


def delivered(scorer, values, truth, precision):
    scores = scorer.score(values)
    return np.mean((scores.predicted == truth)[scores.levels[0] >= precision])


def test_a_batch_in_the_training_mix_is_estimated_well_and_draws_no_warning(scorer):
    y = np.tile([0, 1, 2, 2], 1000)
    found = totals(scorer, draw(y, 1), precision=0.9)
    summary = found.summary()
    assert summary.estimated_precision == pytest.approx(
        delivered(scorer, draw(y, 1), y, 0.9), abs=0.02
    )
    assert summary.accepted == sum(own.accepted for own in summary.by_class.values())
    assert summary.precision_lower_bound is None
    assert found.warnings() == []


@pytest.mark.parametrize("classes", [[0, 1], [0]])
def test_a_harder_mix_is_estimated_for_what_it_is_with_warnings(scorer, classes):
    y = np.tile(classes, 1500)
    found, truth = totals(scorer, draw(y, 2), precision=0.9), delivered(scorer, draw(y, 2), y, 0.9)
    assert truth < 0.87
    assert found.summary().estimated_precision == pytest.approx(truth, abs=0.05)
    assert ["below the 0.9" in found.warnings()[0], "class mix" in found.warnings()[1]] == [
        True
    ] * 2


def test_the_summary_does_not_depend_on_the_blocks(scorer):
    values = draw(np.tile([0, 0, 1, 2], 2500), 3)
    whole, cut = (totals(scorer, values, block).summary() for block in (10**9, 333))
    assert cut.estimated_correct == pytest.approx(whole.estimated_correct, rel=1e-9)


def test_a_batch_from_elsewhere_is_named(scorer):
    warnings = totals(scorer, draw(np.zeros(50, int), 4) + 30).warnings()
    assert "50 of 50 rows are unlike the training data" in warnings[0]


def test_requests_out_of_reach_are_explained(scorer):
    row = draw(np.array([2]), 5)
    assert (
        "highest that this model can support" in totals(scorer, row, precision=0.9999).warnings()[0]
    )
    assert (
        "within 2 of 3 classes" in totals(scorer, row, precision=0.98, per_class=True).warnings()[0]
    )
    assert "promises no precision" in totals(scorer, row, min_pin=0.5).warnings()[0]
