import io
from functools import cache

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy import sparse

from pincom import PINComClassifier, save_classifier
from pincom.cli import main
from pincom.datasets import query
from pincom.datasets.query import Query, QueryBlock

GENES = [f"G{number}" for number in range(300)]
TRAINED, MARKERS = ("alpha", "beta", "delta"), 20
KINDS = (*TRAINED, "new")


def study(sizes, seed, bias=0.0):
    """Counts of cells whose kinds each raise 20 genes, with a laboratory's bias for each gene."""
    rng, kinds = np.random.default_rng(seed), np.repeat(np.arange(len(sizes)), sizes)
    logs = np.random.default_rng(0).normal(0.5, 1, len(GENES)) + rng.normal(0, bias, len(GENES))
    logs = logs + 2.0 * (np.arange(len(GENES)) // MARKERS == kinds[:, None])
    counts = rng.poisson(np.exp(logs + rng.normal(0, 0.3, logs.shape))).astype(float)
    ids = pd.Index([f"s{seed}c{row}" for row in range(len(kinds))], name="id")
    return pd.DataFrame(counts, ids, GENES), np.array(KINDS)[kinds]


@cache
def model():
    return PINComClassifier(["lda", "knn"], folds=3, repeats=1).fit(*study((80, 80, 80), 1))


def adapted(cells):
    return model().predict_table(cells, align_cohort=True)


def said(calls):
    return " ".join(calls.attrs["warnings"])


@pytest.mark.parametrize(
    "scale",
    [
        lambda counts: counts,
        lambda counts: np.log2(1 + counts),
        lambda counts: np.log10(1 + counts),
        lambda counts: counts.div(counts.sum(axis=1), axis=0) * 1e6,
    ],
)
def test_a_shifted_study_in_another_mix_is_called_rightly_on_any_scale(scale):
    cells, truth = study((150, 30, 20), 2, bias=0.8)
    calls = adapted(scale(cells))
    assert (calls.predicted_class == truth)[calls.accepted].mean() > 0.97
    assert calls.accepted.mean() > 0.85
    assert "adapted as another study" in said(calls)


def test_an_untrained_class_is_set_aside_with_its_markers():
    cells, truth = study((60, 60, 60, 60), 3, bias=0.5)
    calls = adapted(cells)
    assert (calls.reason[truth == "new"] == "untrained_class").mean() > 0.9
    assert (calls.precision_level[calls.reason == "untrained_class"] == 0).all()
    assert calls.accepted[truth != "new"].mean() > 0.85
    [note] = [one for one in calls.attrs["warnings"] if "set aside" in one]
    assert sum(f"'{gene}'" in note for gene in GENES[60:80]) >= 3


def test_a_batch_of_one_class_is_not_pulled_apart():
    assert set(adapted(study((0, 120), 4, bias=0.5)[0]).predicted_class) == {"beta"}


def test_a_batch_like_the_training_rows_is_scored_row_by_row():
    cells, _ = study((40, 40, 40), 5)
    pd.testing.assert_frame_equal(calls := adapted(cells), model().predict_table(cells))
    assert "does not differ" in said(calls)


def test_noise_gets_no_call():
    noise = np.random.default_rng(0).normal(5, 2, (120, len(GENES)))
    assert not adapted(pd.DataFrame(noise, columns=GENES)).accepted.any()


def test_no_adapted_call_passes_the_precision_that_the_model_states():
    small = PINComClassifier(["lda"], folds=3, repeats=1).fit(*study((6, 6, 6), 1))
    calls = small.predict_table(study((60, 60, 60), 2, bias=0.5)[0], align_cohort=True)
    assert 0 < calls.precision_level.max() <= small.scorer_.expectations.reachable[-1] + 1e-6 < 0.95


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
def test_order_and_sparse_storage_change_nothing():
    cells, _ = study((50, 70, 30, 40), 6, bias=0.6)
    calls = adapted(cells)
    shuffled = adapted(cells.sample(frac=1, random_state=0)).loc[cells.index]
    pd.testing.assert_frame_equal(shuffled, calls)
    stored = adapted(sparse.csr_matrix(cells.to_numpy())).set_axis(cells.index)
    pd.testing.assert_frame_equal(stored, calls)


@pytest.mark.parametrize("seed", range(5))
def test_a_sample_is_bounded_and_the_same_in_any_order_and_blocks(seed, monkeypatch):
    monkeypatch.setattr(query, "_SAMPLED_ROWS", (30, 30))
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(200, 4))

    def sample(parts):
        return Query(lambda: (QueryBlock(["x"] * len(part), part) for part in parts)).sample()

    whole, count = sample([values])
    assert (len(whole), count) == (30, 200)
    parts = np.array_split(rng.permutation(values), rng.integers(2, 40))
    np.testing.assert_array_equal(sample(parts)[0], whole)


def test_a_stored_model_adapts_to_a_file_with_a_third_of_its_genes(tmp_path, monkeypatch):
    monkeypatch.setenv("PINCOM_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    save_classifier(model(), "cells", *study((80, 80, 80), 1))
    cells, truth = study((90, 40, 20), 7, bias=0.5)
    np.log1p(cells[GENES[::3]]).to_csv("study.csv")
    np.log1p(cells[GENES[::3]]).head(30).to_csv("few.csv")

    def predict(*arguments):
        return CliRunner().invoke(main, ["predict", "cells", *arguments])

    answer = predict("study.csv", "--align-cohort")
    calls = pd.read_csv(io.StringIO(answer.stdout))
    assert (calls.accepted & (calls.predicted_class == truth)).mean() > 0.85
    assert "100 of the model's 300 features" in " ".join(answer.stderr.split())
    assert "Too little overlap" in predict("study.csv").stderr
    assert "Too little overlap" in predict("few.csv", "--align-cohort").stderr
