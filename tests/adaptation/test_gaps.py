import numpy as np
import pytest

from pincom.adaptation.confidence import Levels
from pincom.adaptation.gaps import Gaps

SEPARATIONS = np.array([[1e-9, 10.0], [10.0, 1e-9]])


def fitted(places):
    """Rows on an axis where the first class lay at 1 in training, and the second at 0."""
    scores = np.column_stack((20 * places - 10, np.zeros(len(places))))
    return Gaps.of(scores, scores.argmax(axis=1), SEPARATIONS)


@pytest.mark.parametrize("seed", range(3))
def test_a_gap_is_found_where_the_study_has_it(seed):
    rng = np.random.default_rng(seed)
    gaps = fitted(np.concatenate((rng.normal(1.3, 0.15, 500), rng.normal(0.4, 0.15, 500))))
    assert gaps.middles[0, 1] == pytest.approx(0.85, abs=0.03)
    assert gaps.middles[1, 0] == pytest.approx(1 - gaps.middles[0, 1])
    assert gaps.widths[0, 1] == pytest.approx(6, abs=0.5)


def test_rows_that_do_not_part_give_a_narrow_gap():
    assert fitted(np.random.default_rng(0).normal(0.5, 0.3, 1000)).widths[0, 1] < 2


def test_sure_calls_carry_a_doubtful_one_only_so_far():
    confidence, predicted = np.array([0.45, 0.7, 0.8, *[0.999] * 500]), np.zeros(503, int)
    levels = Levels.of(confidence, predicted, 2, 0.3)(confidence, predicted, np.zeros(503))
    np.testing.assert_allclose(levels[0, :3], [0.45, 0.88, 0.92])
