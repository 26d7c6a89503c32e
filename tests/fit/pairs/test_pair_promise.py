"""What a pair model promises, on new made-up genes, through the estimator."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.metrics import average_precision_score

from pincom.errors import InputError, LimitError
from pincom.schemas import pairs
from tests import genes


@pytest.fixture(scope="module")
def calls():
    _, _, new_x, new_y, _ = genes.world()
    table = genes.fitted().predict_table(new_x, every_class=True)
    return table.assign(right=new_y.to_numpy().ravel() == 1)


@pytest.mark.parametrize("asked", [0.5, 0.7, 0.9])
def test_accepted_pairs_and_best_classes_are_right_as_often_as_asked(calls, asked):
    accepted = calls[calls.precision_level >= asked]
    assert len(accepted) > 300
    assert accepted.right.mean() > asked - 0.03
    _, _, new_x, new_y, _ = genes.world()
    best = genes.fitted().predict_table(new_x, asked, accepted_only=True)
    assert np.mean([new_y.loc[one] for one in best.predicted_class.items()]) > asked - 0.03


def test_asked_per_class_it_holds_in_each_class():
    _, _, new_x, new_y, _ = genes.world()
    table = genes.fitted().predict_table(new_x, 0.8, every_class=True, per_class=True)
    by_class = table.assign(right=new_y.to_numpy().ravel()).query("accepted").groupby("class").right
    assert len(by_class) >= 4
    assert by_class.mean().min() > 0.75


@pytest.mark.parametrize("field", ["confidence", "precision_level"])
def test_a_child_never_outranks_its_parent(calls, field):
    wide = calls.pivot(columns="class", values=field)
    assert (wide[["01.01", "01.02"]].max(axis=1) <= wide["01"]).all()


def test_a_gene_that_one_source_lacks_is_scored_by_the_other():
    _, _, new_x, new_y, _ = genes.world()
    model = genes.fitted()
    off_network = model.predict_proba(new_x.rename(index="new {}".format))
    without_values = model.predict_proba(new_x * np.nan)[20:]
    assert average_precision_score(new_y["02"], off_network[:, 3]) > 0.85
    assert average_precision_score(new_y["03"], off_network[:, 4]) < 0.3
    assert average_precision_score(new_y["03"][20:], without_values[:, 4]) > 0.85
    assert model.predict_table(new_x[19:21] * np.nan).reason.iloc[0] == "no_values"


def test_the_card_says_what_each_source_adds():
    table, network = genes.fitted().card_.pairs.sources
    assert (table.rows, network.name, network.rows) == (400, "network", 380)
    assert table.without == network.alone
    assert min(table.together - table.without, network.together - network.without) > 0.1


def test_a_second_table_is_joined_by_id():
    x, y, new_x, new_y, _ = genes.world()
    second = pd.concat([x, new_x])[["e4", "e5"]].sample(frac=0.9, random_state=0)
    model = genes.quick().fit(x[["e0", "e1"]], y, sources={"protein": second})
    assert average_precision_score(new_y["02"], model.predict_proba(new_x)[:, 3]) > 0.8


def test_a_row_scores_alike_alone_in_a_batch_and_after_pickling():
    rows = genes.world()[2][15:300].copy()
    rows.iloc[::3, 2] = np.nan
    whole, model = genes.fitted().predict_proba(rows), pickle.loads(pickle.dumps(genes.fitted()))
    for at in (0, 1, 6, 284):
        assert np.array_equal(model.predict_proba(rows[at : at + 1])[0], whole[at])


@pytest.mark.parametrize("seed", range(3))
def test_shuffled_labels_give_no_calls_but_of_a_class_that_nearly_all_have(seed):
    (x, y), rng = genes.draw(300, seed), np.random.default_rng(seed)
    y = y.set_axis(rng.permutation(y.index)).loc[x.index].assign(cell=rng.random(300) < 0.95)
    model = genes.quick(members=None).fit(x, y)
    for rows in (x, genes.draw(500, seed=9)[0]):
        accepted = model.predict_table(rows, 0.5, every_class=True, accepted_only=True)
        assert set(accepted["class"]) == {"cell"}
    assert "cell" not in set(model.predict_table(x).predicted_class)


def test_a_source_that_says_nothing_adds_nothing():
    x, y = genes.draw(60)
    table, blank = genes.quick(members=None).fit(x, y, sources={"blank": x * 0}).card_.pairs.sources
    assert blank.alone < 0.4
    assert blank.together < table.alone + 0.08


def test_classes_of_one_or_two_random_genes_are_not_found_again():
    x, _ = genes.draw(400)
    y, rng = np.zeros((400, 600), int), np.random.default_rng(7)
    y[rng.integers(400, size=900), np.arange(900) % 600] = 1
    model = genes.quick(members=["kernel_ridge", "extra_trees"]).fit(x, y)
    assert model.card_.pairs.average_precision < 0.02
    assert model.predict_proba(genes.draw(200, seed=1)[0]).max() < 0.1


def test_a_common_class_does_not_pay_for_wrong_calls_of_rare_ones():
    def blurred(rows, seed):
        x, y = genes.draw(rows, seed)
        y = y * (np.random.default_rng(seed).random((rows, 1)) < 0.75)
        return x, y.assign(**{f"everywhere {n}": np.arange(rows) > n for n in range(5)})

    (x, y), (new_x, _) = blurred(500, 0), blurred(500, 1)
    accepted = genes.quick().fit(x, y).predict_table(new_x, 0.9, every_class=True).query("accepted")
    assert accepted["class"].str.startswith("everywhere").mean() > 0.98


def test_copies_of_a_gene_are_no_evidence_for_each_other():
    x, _ = genes.draw(100)
    y = np.random.default_rng(7).random((100, 4)) < 0.25
    model = genes.quick().fit(np.repeat(x.to_numpy(), 4, axis=0), np.repeat(y, 4, axis=0))
    assert model.card_.pairs.average_precision < 0.4
    assert model.card_.reachable_precision < 0.5


def test_candidates_are_the_members_that_the_annotation_lacks():
    x, y = genes.draw(400)
    hidden = y.index[y["02"] == 1][:12]
    y.loc[hidden, "02"] = 0
    model = genes.quick().fit(x, y)
    found = model.candidates("02", top=12)
    assert found["rank"].tolist() == list(range(1, 13))
    assert found.confidence.is_monotonic_decreasing
    assert found.id.isin(hidden).sum() >= 8
    every = model.predict_table(x, every_class=True)
    assert np.array_equal(every.known, y.to_numpy().ravel() == 1)
    assert every[every["class"] == "02"].confidence[found.id].tolist() == found.confidence.tolist()


def test_a_training_id_with_other_values_is_scored_by_those_values():
    (x, y), (other_x, other_y) = genes.draw(300), genes.draw(300, seed=5)
    model = genes.quick().fit(x, y)
    assert np.array_equal(model.predict_proba(x.round(2)), model.predict_proba(x))
    scores = model.predict_proba(other_x.set_axis(x.index))
    assert average_precision_score(other_y["02"], scores[:, 3]) > 0.85


def test_an_indicator_matrix_may_be_sparse_and_gives_one_back():
    x, y = (frame.to_numpy() for frame in genes.draw(200))
    model = genes.quick().fit(x, sparse.csr_array(y))
    assert model.classes_.tolist() == [0, 1, 2, 3, 4]
    assert (model.predict(x) == y).mean() > 0.88
    assert np.array_equal(model.predict_proba(x), genes.quick(n_jobs=2).fit(x, y).predict_proba(x))
    assert model.predict_table(x).predicted_class.dtype.kind == "i"


@pytest.mark.parametrize(
    ("options", "change", "cause"),
    [
        ({"members": ["lda"]}, lambda y: y, "needs one class a row"),
        ({"select_features": 3}, lambda y: y, "--select-features can apply only"),
        ({}, lambda y: y * 2, "only 0 and 1"),
        ({}, lambda y: y * 0, "rows that have a class"),
        ({}, lambda y: y[:-1], "inconsistent number"),
    ],
)
def test_what_cannot_be_trained_is_refused(options, change, cause):
    x, y = genes.draw(50)
    with pytest.raises(InputError, match=cause):
        genes.quick(**options).fit(x, change(y))


def test_too_many_pairs_are_refused(monkeypatch):
    monkeypatch.setattr(pairs, "MOST_PAIRS", 200)
    with pytest.raises(LimitError, match="--min-set-size"):
        genes.quick().fit(*genes.draw(50))
