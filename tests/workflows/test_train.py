import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.naive_bayes import GaussianNB

from pincom import PINComClassifier
from pincom.datasets.files import InputFiles
from pincom.library.saving import save_classifier
from pincom.registry.catalog import Registry
from pincom.schemas.options import BatchOptions, TrainOptions
from pincom.settings import Settings
from pincom.workflows.demo import held_out_cells, training_cells
from pincom.workflows.predict import Predictor
from pincom.workflows.train import fit_files, refit
from tests.datasets.inputs import GENES, QUICK, cells, predict_frame, refused, write

TRAINING, LABELS = cells(90)
QUERY, TRUTH = cells(30, seed=1)


@pytest.fixture
def registry(tmp_path):
    with Registry.open(Settings(home=tmp_path / "home")) as opened:
        yield opened


def confidences(scorer):
    return scorer.score(QUERY.to_numpy()).confidence


@pytest.mark.parametrize("stored", [np.asarray, sparse.csr_matrix])
def test_a_refit_needs_no_file_and_gives_the_same_model(tmp_path, registry, stored):
    obs = pd.DataFrame({"label": LABELS, "group": np.arange(90) // 6}, TRAINING.index)
    path = tmp_path / "cells.h5ad"
    anndata.AnnData(stored(TRAINING.to_numpy()), obs, pd.DataFrame(index=GENES)).write_h5ad(path)
    first = fit_files(InputFiles(path), TrainOptions(seed=3, **QUICK))
    path.unlink()
    second = refit(registry.artifact(registry.register("cells", first)))
    np.testing.assert_array_equal(confidences(second.scorer), confidences(first.scorer))
    assert second.options == first.options


def test_raw_counts_of_any_depth_give_a_good_model_and_a_note(tmp_path):
    def counts(frame, seed):
        random = np.random.default_rng(seed)
        means = 2 ** (frame + np.linspace(-4, 4, len(GENES)))
        wide = pd.concat([means.add_suffix(f"_{copy}") for copy in range(5)], axis=1)
        return wide.mul(random.uniform(0.2, 20, len(frame)), axis=0).transform(random.poisson)

    table = write(tmp_path, counts(TRAINING, 0).assign(label=LABELS).to_csv())
    fitted = fit_files(InputFiles(table), TrainOptions(**QUICK))
    assert any("counts per million" in note for note in fitted.card.notes)
    model = Predictor(fitted.scorer)
    calls = predict_frame(model, counts(QUERY, 1) * 100, BatchOptions())
    assert (calls["predicted_class"] == TRUTH).mean() > 0.9


def test_a_constant_feature_and_a_class_of_one_are_kept_and_the_class_is_named(tmp_path):
    table = TRAINING.assign(flat=1.0, label=["lonely", *LABELS[1:]])
    fitted = fit_files(InputFiles(write(tmp_path, table.to_csv())), TrainOptions(**QUICK))
    assert "lonely" in fitted.scorer.classes
    assert any("lonely (1 row" in note for note in fitted.card.notes)
    calls = predict_frame(Predictor(fitted.scorer), QUERY.assign(flat=1.0))
    assert calls["predicted_class"].tolist() == TRUTH.tolist()


def test_the_public_example_is_nobodys_own_row(tmp_path):
    table = write(tmp_path, TRAINING.assign(label=LABELS).to_csv())
    example = fit_files(InputFiles(table), TrainOptions(**QUICK)).example
    np.testing.assert_allclose(example, TRAINING[LABELS == "B"].mean())


def test_an_empty_label_column_is_refused(tmp_path):
    with refused("no_labels", "empty"):
        fit_files(InputFiles(write(tmp_path, TRAINING.assign(label="").to_csv())), TrainOptions())


@pytest.mark.parametrize("member", ["cb", GaussianNB()], ids=["built in", "the user's own"])
def test_a_saved_classifier_serves_and_refits_as_it_predicted(tmp_path, registry, member):
    labels = [None, *LABELS[1:]]
    classifier = PINComClassifier(**QUICK | {"members": ["lda", member]}).fit(TRAINING, labels)
    settings = Settings(home=tmp_path / "home")
    version = save_classifier(classifier, "mine", TRAINING, labels, settings=settings)
    expected = confidences(classifier.scorer_)
    np.testing.assert_allclose(
        confidences(Predictor.load(registry.artifact(version)).scorer), expected
    )
    np.testing.assert_allclose(confidences(refit(registry.artifact(version)).scorer), expected)
    with refused("wrong_width", "same data"):
        save_classifier(classifier, "mine", QUERY, TRUTH, settings=settings)


def test_the_demo_holds_out_cells_of_every_type():
    training, held_out = training_cells(), held_out_cells()
    assert len({*training.ids, *held_out.ids}) == len(training.ids) + len(held_out.ids) == 700
    assert set(held_out.labels) == set(training.labels)
