import numpy as np
import pytest

from pincom.fit.learners.reduction import reduce_view
from pincom.fit.learners.views import ViewFitter, ViewPlan
from pincom.model.rows import Rows
from tests.blobs import blobs


def reduced(x, y):
    rows = Rows.of(x)
    view = ViewFitter(rows, y).fit(ViewPlan(), np.arange(rows.width))
    return reduce_view(view, rows, lambda: (rows[:50], rows[50:]), y, count=4, seed=0)


def lead(seen, y):
    """How far rows lie along their own class's direction."""
    return seen[np.arange(len(y)), 4 + y].mean()


@pytest.mark.parametrize("separation", [0, 0.15])
def test_training_rows_lie_where_new_rows_of_their_class_will(separation):
    (x, y), (new, truth) = (blobs(400, 1000, 20, separation, seed) for seed in (0, 1))
    view, seen = reduced(x, y)
    honest, flattered = lead(view(Rows.of(new)), truth), lead(view(Rows.of(x)), y)
    assert flattered > honest + 3
    assert lead(seen, y) == pytest.approx(honest, abs=0.3)
