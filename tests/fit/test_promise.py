"""The precision asked for is delivered, also where that is hard."""

import numpy as np
import pytest

from benchmarks.audit import simulations
from benchmarks.audit.sets import read, splits
from pincom import PINComClassifier
from pincom.model.scores import Guard
from tests.blobs import blobs, quick


def delivered(model, x, y, precision, **options):
    table = model.predict_table(x, precision, rows_alone=True, **options)
    return np.mean((table.predicted_class == y)[table.accepted]), table.accepted.mean()


def test_most_trainings_deliver_and_still_call_most_rows():
    new, truth = blobs(6000, seed=1000)
    models = [quick().fit(*blobs(240, seed=seed)) for seed in range(15)]
    precisions, shares = np.array([delivered(model, new, truth, 0.9) for model in models]).T
    assert np.mean(precisions >= 0.9) >= 0.8
    assert 0.9 <= precisions.mean() < 0.95
    assert shares.mean() > 0.4


def test_the_default_members_keep_the_promise_among_the_trainings_that_make_calls():
    world = simulations.World(rows=60, features=10, classes=2, signal=4, separation=1.0)
    place = simulations.ASKED.index(0.9)
    found = np.array([simulations.true_precisions(world, seed)[place, 0] for seed in range(10)])
    calling = found[~np.isnan(found)]
    assert len(calling) >= 5
    assert np.mean(calling >= 0.9) >= 0.8
    assert calling.mean() >= 0.9


def test_per_class_holds_inside_a_class_that_the_others_would_carry():
    centres, rng = np.array([[0, 0.0], [1.5, 0], [0, 9]]), np.random.default_rng(0)
    y = np.tile([0, 1, 2, 2, 2, 2], 3000)
    x = centres[y] + rng.normal(size=(len(y), 2))
    model, hard = quick().fit(x[:1800], y[:1800]), y < 2
    assert delivered(model, x[hard], y[hard], 0.9)[0] < 0.85
    precision, share = delivered(model, x[hard], y[hard], 0.9, per_class=True)
    assert precision >= 0.89
    assert share > 0.1


@pytest.mark.parametrize(
    ("features", "copies", "options"),
    [
        (20, 1, {"members": None}),
        (3000, 1, {"members": ["lda", "kernel_ridge"], "select_features": 10}),
        (20, 1, {"members": ["rfo", "svmo"]}),
        (20, 4, {"members": ["knn", "kernel_ridge", "extra_trees"]}),
    ],
    ids=["default", "selection", "oversampling", "duplicates"],
)
def test_shuffled_labels_give_no_calls(features, copies, options):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(60, features)), rng.permutation(np.repeat([0, 1, 2], [30, 22, 8]))
    x = np.tile(x, (copies, 1)) + 1e-3 * rng.normal(size=(60 * copies, features))
    model = quick(**options).fit(x, np.tile(y, copies))
    assert max(member.accuracy for member in model.card_.members) < 0.65
    assert not model.predict_table(rng.normal(size=(500, features))).accepted.any()


def patients(count, seed):
    """Six like rows from each; the class barely shows, but the patient plainly does."""
    x, y = blobs(count, 15, separation=0.25, seed=seed)
    groups = np.repeat(np.arange(count), 6)
    return (
        x[groups] + 0.3 * np.random.default_rng(seed + 1).normal(size=(6 * count, 15)),
        y[groups],
        groups,
    )


@pytest.mark.parametrize("given", [True, False])
def test_related_rows_do_not_inflate_the_promise(given):
    x, y, groups = patients(45, 0)
    model = quick(["knn", "kernel_ridge"]).fit(x, y, groups if given else None)
    assert ("kept whole" if given else "tight clusters") in model.card_.notes[0]
    assert model.card_.accuracy < 0.75
    assert not model.predict_table(patients(100, 5)[0]).accepted.any()


@pytest.mark.parametrize(
    ("rows", "features", "separation"), [(24, 30, 20), (300, 3, 1), (300, 200, 0.2)]
)
def test_independent_rows_are_no_groups_even_when_a_class_is_one_tight_cluster(
    rows, features, separation
):
    model = quick().fit(*blobs(rows, features, separation=separation))
    assert not [note for note in model.card_.notes if "clusters" in note]
    assert len(set(model.held_out_.groups)) > 0.9 * rows


def test_whole_numbers_on_a_grid_are_no_clusters():
    x, y = blobs(900, 3, separation=2)
    model = quick().fit(np.rint(x * [1, 1, 20]), y)
    assert not [note for note in model.card_.notes if "clusters" in note]


def test_an_unknown_class_is_withheld_at_little_cost():
    x, y = blobs(4400, 30, 4)
    known = np.flatnonzero(y < 3)
    table = quick().fit(x[known[:300]], y[known[:300]]).predict_table(x[400:])
    withheld = table.reason == "unlike_training"
    assert withheld[y[400:] == 3].mean() > 0.8
    assert withheld[y[400:] < 3].mean() < 0.03


def test_a_tiny_class_is_kept_named_and_not_called_on_the_strength_of_the_others():
    x, y = blobs(400, 10, 4, separation=2)
    kept = (y < 3) | (np.arange(400) < 12)
    model = quick().fit(x[kept], y[kept])
    table = model.predict_table(x[~kept])
    assert np.mean(table.predicted_class == 3) > 0.8
    assert not table.accepted[table.predicted_class == 3].any()
    assert "3 (3 rows" in model.card_.notes[0]


def test_a_table_of_tiny_classes_pools_their_evidence():
    model = quick().fit(*blobs(48, 30, 12))
    new, truth = blobs(2400, 30, 12, seed=1)
    precision, share = delivered(model, new, truth, 0.8)
    assert precision >= 0.8
    assert share > 0.8
    assert not model.predict_table(new, 0.8, per_class=True, rows_alone=True).accepted.any()


def test_a_tiny_table_says_how_many_more_rows_it_would_take():
    model = quick().fit(*blobs(12, classes=2, separation=3))
    assert 0.6 < model.card_.reachable_precision < 0.9
    assert "more labelled rows; or ask for a lower" in model.card_.notes[-1]


def test_rows_with_gaps_are_held_to_the_precision_measured_with_gaps():
    model = quick().fit(*blobs(900, 40, separation=0.3))
    new, truth = blobs(6000, 40, separation=0.3, seed=1)
    gapped = np.where(np.arange(40) % 5 < 2, np.nan, new)
    (_, whole_share), (precision, share) = (delivered(model, x, truth, 0.9) for x in (new, gapped))
    assert precision >= 0.9
    assert 0.05 < share < 0.8 * whole_share


def test_losing_the_few_markers_is_not_taken_for_a_small_gap():
    x, y = blobs(150, 2, separation=4)
    x = np.column_stack((x, np.random.default_rng(1).normal(size=(150, 48))))
    model = quick().fit(x, y)
    x[:, :2] = np.nan
    assert not model.predict_table(x).accepted.any()


def test_a_row_lacking_a_block_is_decided_by_the_other_members():
    names = [f"{block}:{j}" for block in ("mrna", "protein") for j in range(8)]
    model = quick(["lda", "lda@mrna", "knn@protein"])
    model.fit(*blobs(300, 16, separation=0.7), feature_names=names)
    new, truth = blobs(3000, 16, separation=0.7, seed=1)
    new[:, 8:] = np.nan
    table = model.predict_table(new)
    assert table[["pin_lda", "pin_knn@protein"]].isna().all(axis=None)
    assert (table.max_pin == table["pin_lda@mrna"]).all()
    precision, share = delivered(model, new, truth, 0.9)
    assert precision >= 0.9
    assert share > 0.4


def with_unlabelled(strangers):
    x, y = blobs(1200, 10, 4)
    if strangers:  # of no class, but beside the first, where distance alone lets them pass
        x[y == 3] = x[y == 0][::-1] + np.eye(10)[0] * 2
    else:
        x, y = x[y < 3], y[y < 3]
    return x, np.where((np.arange(len(y)) < 400) & (y < 3), y.astype(str), ""), y


def test_the_background_class_stops_strangers_and_is_never_called():
    x, labels, y = with_unlabelled(strangers=True)
    kept = (labels != "") | (y == 3)
    plain, default = (
        quick(**options).fit(x[kept], labels[kept]).predict_table(x[400:])
        for options in ({"unlabelled": "reference"}, {})
    )
    stranger = y[400:] == 3
    assert default.accepted[stranger].mean() < 0.6 * plain.accepted[stranger].mean()
    assert default.accepted[~stranger].mean() > 0.75 * plain.accepted[~stranger].mean()
    assert set(default.predicted_class) == {"0", "1", "2"}
    assert "like_unlabelled" in set(default.reason)


def test_unlabelled_rows_of_the_trained_classes_cost_no_calls_and_give_a_lower_bound():
    x, labels, _ = with_unlabelled(strangers=False)
    table = quick().fit(x, labels).predict_table(x)
    assert "like_unlabelled" not in set(table.reason)
    summary = table.attrs["summary"]
    expected = summary["estimated_precision"] * np.mean(labels != "")
    assert summary["precision_lower_bound"] == pytest.approx(expected, abs=0.03)
    for own in summary["by_class"].values():
        assert own["precision_lower_bound"] == pytest.approx(expected, abs=0.08)
    ignored = quick(unlabelled="ignore").fit(x, labels).predict_table(x)
    assert ignored.attrs["summary"]["precision_lower_bound"] is None


@pytest.mark.parametrize(
    ("name", "asked", "least_recall"), [("nci60", 0.7, 0.2), ("tcga", 0.9, 0.5)]
)
def test_on_real_data(shared, name, asked, least_recall):
    split = next(splits(shared / "data", name))
    model = PINComClassifier(repeats=1)
    model.fit(split.train.values, split.train.labels, feature_names=split.train.features)
    precision, share = delivered(model, split.test.values, split.test.labels, asked)
    assert precision >= asked
    assert precision * share >= least_recall


def test_no_row_is_accepted_above_the_stated_precision_whatever_it_lacks():
    new, lucky = blobs(400, 40, 2, separation=0.2, seed=100)[0], 0
    rng = np.random.default_rng(0)
    new[rng.random(new.shape) < rng.uniform(0, 0.5, (400, 1))] = np.nan
    for seed in range(6):
        model = quick().fit(*blobs(80, 40, 2, separation=0.2, seed=seed))
        card, (whole, *masked) = model.card_, model.scorer_.calibrations
        lucky += max(one.levels.curves[2].y[-1] for one in masked) > whole.levels.curves[2].y[-1]
        assert model.predict_table(new).precision_level.max() <= card.reachable_precision
        within = model.predict_table(new, per_class=True).groupby("predicted_class")
        stated = [one.reachable_precision for one in card.classes]
        assert (within.precision_level.max() <= stated).all()
    assert lucky


def test_blank_genes_do_not_raise_what_a_real_model_promises(shared):
    table = read(shared / "studies" / "breast_er_vdx.csv.gz")
    model, values = table.fit(), table.values.copy()
    values[:, :8] = np.nan
    beyond = model.card_.reachable_precision + 0.001
    assert not model.predict_table(values, beyond).accepted.any()
    assert model.predict_table(values, 0.85).accepted.mean() > 0.5


def test_a_held_out_row_does_not_set_the_distance_limit_that_judges_it():
    x, y = blobs(60, 10, separation=3)
    x[0] += 8 * np.random.default_rng(1).choice([-1, 1], 10)
    held_out = quick().fit(x, y).held_out_
    withheld = held_out.rows[held_out.scores.guard == Guard.UNLIKE_TRAINING]
    assert 0 in withheld
    assert len(withheld) <= 3
