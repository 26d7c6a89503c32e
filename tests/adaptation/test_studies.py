import io

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy import sparse

from pincom import PINComClassifier, save_classifier
from pincom.cli import main
from pincom.datasets import query_sample
from pincom.datasets.query import Query, QueryBlock
from pincom.errors import InputError
from tests.adaptation.cells import GENES, model, study


def adapted(cells):
    return model().predict_table(cells)


def alone(cells):
    return model().predict_table(cells, rows_alone=True)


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
    [group] = calls.attrs["summary"]["studies"][0]["set_aside"]
    assert group["rows"] == (calls.reason == "untrained_class").sum()
    assert set(group["markers"]) <= set(GENES[60:80])


def test_a_batch_of_one_class_is_not_pulled_apart():
    assert set(adapted(study((0, 120), 4, bias=0.5)[0]).predicted_class) == {"beta"}


def test_a_batch_like_the_training_rows_is_scored_row_by_row():
    cells, _ = study((40, 40, 40), 5)
    pd.testing.assert_frame_equal(calls := adapted(cells), alone(cells))
    assert calls.attrs["summary"]["studies"] == []
    assert "does not differ" in said(model().predict_table(cells, align_cohort=True))


def test_noise_gets_no_call():
    noise = np.random.default_rng(0).normal(5, 2, (120, len(GENES)))
    assert not adapted(pd.DataFrame(noise, columns=GENES)).accepted.any()


def test_no_adapted_call_passes_the_precision_that_the_model_states():
    small = PINComClassifier(["lda"], folds=3, repeats=1).fit(*study((6, 6, 6), 1))
    calls = small.predict_table(study((60, 60, 60), 2, bias=0.5)[0])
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
    monkeypatch.setattr(query_sample, "_SAMPLED_ROWS", (30, 30))
    monkeypatch.setattr(query_sample, "_HELD_VALUES", 200 * seed)
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(200, 4))

    def sample(parts):
        query = Query(lambda: (QueryBlock(["x"] * len(part), part) for part in parts))
        again, found = query_sample.sample_query(query, 50)
        assert sum(len(block.ids) for block in again.blocks()) == found.sizes.total() == 200
        return found.values

    whole = sample([values])
    assert len(whole) == 30
    parts = np.array_split(rng.permutation(values), rng.integers(2, 40))
    np.testing.assert_array_equal(sample(parts), whole)


def test_rows_alone_do_not_depend_on_their_batch():
    cells, _ = study((150, 30, 20), 2, bias=0.8)
    pd.testing.assert_frame_equal(alone(cells).iloc[140:160], adapted(cells.iloc[140:160]))
    assert not alone(cells).confidence.equals(adapted(cells).confidence)
    with pytest.raises(ValueError, match="give only one"):
        model().predict_table(cells, rows_alone=True, align_cohort=True)


def test_a_frame_needs_only_some_of_the_genes_if_it_is_a_study():
    cells, truth = study((90, 40, 20), 7, bias=0.5)
    calls = adapted(cells[GENES[::3]])
    assert (calls.accepted & (calls.predicted_class == truth)).mean() > 0.85
    with pytest.raises(ValueError, match="one column for each feature"):
        adapted(cells[GENES[::3]].head(20))


def test_a_junk_row_does_not_borrow_its_neighbours_confidence():
    cells, _ = study((60, 60, 60), 8, bias=0.5)
    cells.iloc[0] = np.random.default_rng(0).permutation(cells.iloc[0].to_numpy())
    calls = adapted(cells)
    assert calls.reason.iloc[0] == "unlike_training"
    assert (calls.reason == "unlike_training").sum() == 1


def two_studies():
    first, second = study((90, 40, 20), 9, bias=1.0)[0], study((20, 40, 60), 10, bias=1.0)[0]
    return first, second, pd.concat([first, second]), ["north"] * 150 + ["south"] * 120


def test_studies_in_one_batch_get_the_calls_that_each_would_alone():
    first, second, both, groups = two_studies()
    order = np.random.default_rng(0).permutation(len(both))
    calls = model().predict_table(both.iloc[order], groups=np.array(groups)[order])
    apart = pd.concat([adapted(first), adapted(second)])
    pd.testing.assert_frame_equal(calls.loc[both.index], apart)
    found = [(one["groups"], one["rows"]) for one in calls.attrs["summary"]["studies"]]
    assert found == [(["north"], 150), (["south"], 120)]


def test_patients_and_sorted_samples_of_one_study_are_adapted_together():
    cells, truth = study((70, 70, 70, 70), 11, bias=0.6)
    for groups in (truth, np.arange(len(truth)) % 3):
        pd.testing.assert_frame_equal(model().predict_table(cells, groups=groups), adapted(cells))


@pytest.fixture
def pincom(tmp_path, monkeypatch):
    """Runs a command beside a stored model, `cells`."""
    monkeypatch.setenv("PINCOM_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    save_classifier(model(), "cells", *study((80, 80, 80), 1))
    return lambda command: CliRunner().invoke(main, command.split(), catch_exceptions=False)


def table(answer):
    assert answer.exit_code == 0, answer.stderr
    return pd.read_csv(io.StringIO(answer.stdout), index_col="id")


def test_a_stored_model_adapts_to_a_file_with_a_third_of_its_genes(pincom):
    cells, truth = study((90, 40, 20), 7, bias=0.5)
    np.log1p(cells[GENES[::3]]).to_csv("study.csv")
    np.log1p(cells[GENES[::3]]).head(30).to_csv("few.csv")
    calls = table(answer := pincom("predict cells study.csv"))
    assert (calls.accepted & (calls.predicted_class == truth)).mean() > 0.85
    assert "100 of the model's 300 features" in answer.stderr
    pd.testing.assert_frame_equal(table(pincom("predict cells study.csv --align-cohort")), calls)
    assert "Too little overlap" in pincom("predict cells study.csv --rows-alone").stderr
    assert "Too little overlap" in pincom("predict cells few.csv").stderr


@pytest.mark.parametrize(("column", "names"), [("group", "ab"), ("Batch", (1, 2)), ("study", "ab")])
def test_a_column_of_a_file_may_name_its_studies(pincom, column, names):
    _, _, both, groups = two_studies()
    both.assign(**{column: [names[group == "south"] for group in groups]}).to_csv("both.csv")
    calls, expected = (
        table(pincom("predict cells both.csv")),
        model().predict_table(both, groups=groups),
    )
    np.testing.assert_allclose(calls.confidence, expected.confidence, atol=1e-5)
    assert "holds 2 studies" in pincom("adapt cells both.csv --name clinic").stderr


def test_evaluate_judges_the_adapted_calls(pincom):
    cells, truth = study((90, 40, 20), 7, bias=0.5)
    np.log1p(cells).assign(label=truth).to_csv("study.csv")
    answer = pincom("evaluate study.csv --model cells --json")
    assert "adapted as another study" in answer.stdout
    assert "another scale" in pincom("evaluate study.csv --model cells --rows-alone").stderr


def test_an_adapted_version_takes_rows_of_its_study_one_at_a_time(pincom):
    cells, truth = study((100, 80, 60, 60), 12, bias=0.8)
    logs = np.log1p(cells[GENES[::2]])
    logs.iloc[::2].to_csv("cohort.csv")
    assert "clinic@1 is active" in pincom("adapt cells cohort.csv --name clinic").stderr
    logs.iloc[1::2].to_csv("later.csv")
    calls, truth = table(pincom("predict clinic later.csv --rows-alone")), truth[1::2]
    assert (calls.accepted & (calls.predicted_class == truth))[truth != "new"].mean() > 0.85
    assert (calls.reason[truth == "new"] == "untrained_class").mean() > 0.9
    logs.iloc[[1]].to_csv("one.csv")
    one = table(pincom("predict clinic one.csv"))
    assert one.drop(columns="reason").equals(calls.head(1).drop(columns="reason"))

    assert "as the cohort that this model keeps" in pincom("predict clinic later.csv").stderr
    study((60, 60, 60), 13, bias=0.8)[0].to_csv("third.csv")
    assert "as another study" in pincom("predict clinic third.csv").stderr
    (100 * cells).iloc[[1]].to_csv("counts.csv")
    assert "another scale" in pincom("predict clinic counts.csv").stderr

    assert pincom("models refit clinic --promote").exit_code == 0
    pd.testing.assert_frame_equal(table(pincom("predict clinic one.csv")), one)
    assert "Adapted to a cohort of 150 rows" in pincom("models show clinic").stdout


def test_adapt_refuses_a_cohort_that_could_give_no_call(pincom):
    study((10, 10, 10), 2, bias=0.8)[0].to_csv("few.csv")
    assert "at least 50 rows" in pincom("adapt cells few.csv --name clinic").stderr
    noise = np.random.default_rng(0).normal(5, 2, (120, len(GENES)))
    pd.DataFrame(noise, columns=GENES).rename_axis("id").to_csv("noise.csv")
    assert "No model was saved" in pincom("adapt cells noise.csv --name clinic").stderr
    assert "clinic" not in pincom("models list").stdout


def test_classes_that_run_into_each_other_in_a_study_are_doubted_between_them():
    cells, _ = study((100, 100, 40), 14, bias=0.5)
    logs, share = np.log1p(cells.to_numpy()), np.linspace(0, 1, 100)[:, None]
    logs[:100] = share * logs[:100] + (1 - share) * np.roll(logs[100:200], 1, axis=0)
    calls = adapted(pd.DataFrame(logs, cells.index, GENES))
    assert calls.accepted.iloc[45:55].mean() < 0.5
    assert calls.accepted.iloc[90:].mean() > 0.9


def test_rows_like_the_unlabelled_majority_of_training_are_no_new_study():
    cells, truth = study((40, 40, 40, 200), 1)
    genes = PINComClassifier(["lda"], folds=3, repeats=1)
    genes.fit(cells, np.where(truth == "new", "", truth))
    calls = genes.predict_table(study((40, 40, 40, 200), 2)[0])
    assert calls.attrs["summary"]["studies"] == []
    assert calls.accepted.iloc[120:].mean() < 0.1


@pytest.mark.parametrize("seed", [1, 2])
def test_many_strangers_are_found_though_they_look_like_a_slight_shift(shared, seed):
    cells = pd.read_csv(shared / "data/pbmc68k_reduced.csv.gz", index_col="id")
    order = np.random.default_rng(seed).permutation(len(cells))
    cells = cells.iloc[order[np.argsort(cells.label.to_numpy(str)[order], kind="stable")]]
    known, query = cells.iloc[::2].query("label != 'Dendritic'"), cells.iloc[1::2]
    fitted = PINComClassifier(["lda"], folds=3, repeats=1).fit(known.iloc[:, 1:], known.label)
    calls = fitted.predict_table(query.iloc[:, 1:])
    assert (calls.reason[query.label == "Dendritic"] == "untrained_class").mean() > 0.7


def test_another_log_base_is_named_for_a_study_and_for_few_rows():
    cells, truth = study((80, 80, 80), 1)
    logged = PINComClassifier(["lda"], folds=3, repeats=1).fit(np.log(20 + 20 * cells), truth)
    later = np.log2(20 + 20 * study((30, 30, 30), 2)[0])
    assert "base" in said(logged.predict_table(later))
    with pytest.raises(InputError, match="another base"):
        logged.predict_table(later.iloc[::5], allow_other_scale=False)


def test_a_version_that_keeps_only_its_training_table_adapts_alike(pincom, monkeypatch):
    monkeypatch.setattr("pincom.artifacts.artifact._reference", lambda _: None)
    save_classifier(model(), "earlier", *study((80, 80, 80), 1))
    np.log1p(study((90, 40, 20), 7, bias=0.5)[0]).to_csv("study.csv")
    calls = table(pincom("predict earlier study.csv"))
    assert calls.accepted.mean() > 0.85
    pd.testing.assert_frame_equal(calls, table(pincom("predict cells study.csv")))
