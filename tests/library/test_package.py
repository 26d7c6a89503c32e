"""`import pincom` as somebody in a notebook uses it."""

import inspect
import re

import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import pincom
from pincom import Client, PINComClassifier, plot_curves, save_classifier
from tests.harness import tables


def frame(rows, seed):
    ids, classes, values = tables.draw(rows, seed)
    return pd.DataFrame(values, ids, tables.FEATURES), pd.Series(classes, ids)


@pytest.fixture(scope="module")
def fitted():
    return PINComClassifier(["lda", "nb"], folds=3, repeats=1).fit(*frame(150, 0))


def test_every_public_name_loads_and_can_be_completed():
    assert [getattr(pincom, name).__name__ for name in pincom.__all__] == pincom.__all__
    assert set(pincom.__all__) <= set(dir(pincom))
    assert not hasattr(pincom, "Server")


def test_a_search_over_a_pipeline_finds_the_better_setting_and_keeps_column_names():
    pipeline = make_pipeline(
        StandardScaler().set_output(transform="pandas"),
        PINComClassifier(["lda", "nb"], folds=3, repeats=1),
    )
    grid = {"pincomclassifier__select_features": [1, 4]}
    search = GridSearchCV(pipeline, grid, cv=2, scoring="neg_log_loss", error_score="raise")
    search.fit(*frame(150, 0))
    assert search.best_params_ == {"pincomclassifier__select_features": 4}
    assert search.best_estimator_[-1].scorer_.features == tables.FEATURES
    cells, truth = frame(90, 1)
    assert (search.predict(cells) == truth).mean() > 0.75


def test_the_table_keeps_the_index_and_matches_columns_by_name(fitted):
    cells, _ = frame(30, 1)
    table = fitted.predict_table(cells, precision=0.8)
    assert list(table.index) == list(cells.index)
    assert list(table.predicted_class) == list(fitted.predict(cells))
    pd.testing.assert_frame_equal(fitted.predict_table(cells.iloc[:, ::-1], 0.8), table)


def test_a_notebook_can_show_the_curves(fitted):
    figure = plot_curves(fitted)
    assert len(figure.axes[0].lines) >= 3
    assert "<svg" in figure._repr_svg_()


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_saved_classifier_is_served_with_the_same_table(fitted, site):
    version = save_classifier(fitted, "saved", *frame(150, 0), settings=site.settings)
    cells, _ = frame(30, 1)
    with Client(str(site.api.base_url)) as client:
        served = client.predict(str(version), cells, precision=0.8)
    local = fitted.predict_table(cells, precision=0.8).rename_axis("id").reset_index()
    pd.testing.assert_frame_equal(served, local, check_dtype=False)


def documented():
    for name in pincom.__all__:
        public = getattr(pincom, name)
        yield public
        if inspect.isclass(public):
            # scikit-learn adds the `set_*_request` methods itself.
            own = (one for key, one in vars(public).items() if not key.startswith(("_", "set_")))
            yield from filter(inspect.isfunction, own)


@pytest.mark.parametrize("public", list(documented()), ids=lambda public: public.__qualname__)
def test_all_that_is_public_describes_its_parameters(public):
    section = inspect.getdoc(public).partition("Parameters\n---")[2]
    described = {
        name.strip("*")
        for line in re.findall(r"^(\S[^:\n]*?)(?: :.*)?$", section, re.MULTILINE)
        for name in line.split(", ")
    }
    assert set(inspect.signature(public).parameters) - {"self"} <= described
