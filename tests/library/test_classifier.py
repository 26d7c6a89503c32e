import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OutputCodeClassifier
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from pincom import PINComClassifier
from pincom.artifacts.state import to_state
from pincom.errors import InputError, LimitError
from pincom.schemas.members import MEMBERS
from tests.blobs import blobs, quick


@parametrize_with_checks([PINComClassifier(folds=2, repeats=1, n_jobs=1)])
def test_scikit_learn_s_estimator_checks(estimator, check):
    check(estimator)


def test_one_seed_gives_one_model_on_any_number_of_threads():
    def state(**options):
        return to_state(quick(None, folds=3, **options).fit(*blobs(60)).scorer_)

    np.testing.assert_equal(state(n_jobs=1), state(n_jobs=3))
    with pytest.raises(AssertionError):
        np.testing.assert_equal(state(), state(random_state=1))


def test_the_paper_preset_is_its_five_members_with_ten_folds_ten_times():
    model = PINComClassifier(preset="paper", folds=2, repeats=1).fit(*blobs(30))
    assert model.scorer_.member_names == ("rf", "rfo", "svm", "svmo", "nn")
    card = PINComClassifier(["lda"], preset="paper").fit(*blobs(30)).card_
    assert (card.folds, card.repeats) == (10, 10)


def test_pincom_s_class_is_the_top_pin_s_and_ranks_first_in_the_probabilities():
    model = quick(["lda", "knn", "nb", "cb"]).fit(*blobs(separation=0.4))
    new = blobs(500, separation=0.4, seed=1)[0]
    table = model.predict_table(new)
    pins, classes = table.filter(regex="^pin_").to_numpy(), table.filter(regex="^class_").to_numpy()
    assert (table.max_pin == pins.max(axis=1)).all()
    top = pins >= pins.max(axis=1, keepdims=True) - 1e-9
    assert (top & (classes == model.predict(new)[:, None])).any(axis=1).all()
    assert (model.predict_proba(new).argmax(axis=1) == table.predicted_class).all()


def test_any_scikit_learn_classifier_can_be_a_member():
    own = [
        DecisionTreeClassifier(max_features=1),
        ("margin", LinearSVC()),
        ("labels_only", OutputCodeClassifier(LogisticRegression(), code_size=4)),
    ]
    (x, y), (new, truth) = blobs(), blobs(seed=1)
    one, other = (quick(own).fit(x, y) for _ in range(2))
    assert list(one.estimators_) == ["decisiontreeclassifier", "margin", "labels_only"]
    assert one.score(new, truth) > 0.8
    assert (one.predict_proba(new) == other.predict_proba(new)).all()


def test_a_member_s_own_tuning_keeps_groups_whole():
    (x, y), groups = blobs(60), np.arange(60) // 6
    search = GridSearchCV(LogisticRegression(), {"alpha": [10, 1]}, cv=3)
    folds = quick([search], folds=2).fit(x, y, groups).estimators_["gridsearchcv"].cv
    assert len(folds) == 3
    assert all(set(groups[fit]).isdisjoint(groups[held]) for fit, held in folds)


def test_a_frame_is_matched_by_name_and_sparse_rows_score_as_dense_ones():
    x, y = blobs()
    frame = pd.DataFrame(x, columns=list("abcdefgh"))
    model = quick().fit(frame, y)
    assert model.scorer_.features == tuple("abcdefgh")
    shuffled = frame.iloc[:, ::-1].assign(extra=1.0)
    assert (model.predict_proba(shuffled) == model.predict_proba(frame)).all()
    from_sparse = quick().fit(sparse.csr_array(x), y).predict_proba(sparse.csc_array(x))
    assert from_sparse == pytest.approx(model.predict_proba(frame))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("source", ["array", "frame", "renamed frame"])
@pytest.mark.parametrize("names", [list("abcdefgh"), list(range(7100, 7108))], ids=["text", "ids"])
def test_columns_are_found_by_name_however_the_features_were_named(source, names):
    x, y = blobs()
    frame = pd.DataFrame(x, columns=names)
    given = {"array": x, "frame": frame, "renamed frame": frame.add_prefix("probe_")}[source]
    model = quick().fit(given, y, feature_names=None if source == "frame" else names)
    expected = model.predict_proba(given)
    assert (model.predict_proba(frame.iloc[:, ::-1]) == expected).all()
    assert list(frame.columns) == names
    for other in (frame.add_suffix("_at"), frame.iloc[:, [0, *range(8)]]):
        with pytest.raises(InputError, match=f"has not for '{names[0]}'"):
            model.predict(other)


@pytest.mark.parametrize("labels", [["a", "b"], ["a", "a", "b"], ["a", "b", "c", "c", "c"]])
def test_the_smallest_tables_train_with_every_member_and_promise_nothing(labels):
    x = blobs(len(labels))[0]
    model = PINComClassifier([*MEMBERS, LinearSVC()], repeats=1, n_jobs=1).fit(x, labels)
    table = model.predict_table(x)
    assert np.isfinite(table.confidence).all()
    assert not table.accepted.any()
    assert "Too little evidence" in table.attrs["warnings"][0]


def test_gaps_constant_columns_and_empty_rows_are_trained_through():
    x, y = blobs()
    x[np.random.default_rng(0).random(x.shape) < 0.05] = np.nan
    x = np.column_stack((x, np.full(120, 7.0), np.full(120, np.nan)))
    x[:2] = np.nan
    model = quick(None, folds=3).fit(x, y)
    assert model.card_.labelled_rows == 118
    assert "2 rows have no values" in model.card_.notes[0]
    assert model.predict_table(x, 0.8).accepted.mean() > 0.8


def test_raw_counts_give_a_good_model_at_any_depth():
    def counts(seed, depth):
        logs, y = blobs(90, 60, separation=0.4, seed=seed)
        rng = np.random.default_rng(seed)
        return rng.poisson(np.exp(logs + np.linspace(0, 5, 60)) * rng.uniform(*depth, (90, 1))), y

    model = quick(["lda"]).fit(*counts(0, (0.5, 3)))
    assert "counts per million" in model.card_.notes[0]
    assert model.score(*counts(1, (10, 20))) > 0.85


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"members": ["forest"]}, "no member 'forest'. Choose from rf"),
        ({"members": ["lda", "LDA"]}, "listed twice"),
        ({"members": "lda"}, "Give a list"),
        ({"members": ["lda@rna"]}, "block that the table lacks"),
        ({"folds": 1}, "folds: Input should be greater"),
    ],
)
def test_bad_options_name_cause_and_remedy(options, words):
    with pytest.raises(InputError, match=words):
        PINComClassifier(**options).fit(*blobs())


@pytest.mark.filterwarnings("error")
def test_many_small_classes_train_without_warnings():
    x, y = blobs(48, 4, 24)
    assert len(quick(["svm", "logistic", "nb"]).fit(x, y.astype(str)).classes_) == 24


def test_with_many_classes_pairwise_members_are_left_out_or_refused():
    x, y = blobs(162, 4, 81)
    model = quick(None, folds=2).fit(x, y)
    assert "svm_shape" not in model.scorer_.member_names
    assert "was left out" in model.card_.notes[0]
    with pytest.raises(LimitError, match="limit is 80 classes"):
        quick(["svm"]).fit(x, y)
    with pytest.raises(LimitError, match="501 classes"):
        quick().fit(*blobs(1002, 2, 501))


def test_one_labelled_class_is_refused():
    with pytest.raises(InputError, match="hold 1 class"):
        quick().fit(blobs(4)[0], ["a", "a", None, ""])


def test_an_error_in_the_progress_callback_stops_the_fit():
    def stop(stage, done, total):
        if done == 2:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        quick().fit(*blobs(), progress=stop)


def test_an_anndata_is_refused_with_a_remedy_that_works():
    x, y = blobs()
    cells = pytest.importorskip("anndata").AnnData(sparse.csr_matrix(x))
    with pytest.raises(InputError, match=r"adata\.to_df"):
        quick().fit(cells, y)
    assert quick().fit(cells.X, y, feature_names=cells.var_names).score(cells.X, y) > 0.8
