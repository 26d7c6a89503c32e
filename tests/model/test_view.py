import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pincom.model.rows import Rows
from pincom.model.view import AS_GIVEN, SHAPE, UNIT_LENGTH, View


def plainly(view, table):
    x = table[:, view.columns]
    x = np.where(np.isnan(x), view.fill, x)
    if view.row_scaling == SHAPE:
        mean = x.mean(axis=1, keepdims=True)
        spread = np.maximum(x.std(axis=1, keepdims=True), view.least_spread)
        x = np.hstack(((x - mean) / spread, mean, np.log(spread)))
    elif view.row_scaling == UNIT_LENGTH:
        x /= np.maximum(np.linalg.norm(x, axis=1, keepdims=True), view.least_spread)
    x = (x[:, view.keep] - view.centre) * view.scale
    return x if view.projection is None else x @ view.projection


@pytest.mark.parametrize("scaling", [AS_GIVEN, SHAPE, UNIT_LENGTH])
@pytest.mark.parametrize("components", [0, 3, 50])
@given(st.integers(1, 60), st.floats(0, 1), st.integers(0, 99))
def test_a_view_is_what_its_fields_say_however_many_values_are_zero(
    scaling, components, width, density, seed
):
    rng = np.random.default_rng(seed)
    table = rng.normal(3, 2, (5, width + 6)) * (rng.random((5, width + 6)) < density)
    table[rng.random(table.shape) < 0.1] = np.nan
    columns = np.sort(rng.choice(width + 6, width, replace=False))
    keep = np.sort(rng.choice(width, rng.integers(1, width + 1), replace=False))
    keep = np.append(keep, [width, width + 1]) if scaling == SHAPE else keep
    view = View(
        columns,
        rng.integers(0, 3, width) / 2,
        scaling,
        1e-3,
        keep,
        *rng.normal(size=(2, len(keep))),
        rng.normal(size=(len(keep), components)) if components else None,
    )
    assert view(Rows.of(table)) == pytest.approx(plainly(view, table), abs=1e-8)
