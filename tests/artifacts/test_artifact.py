from dataclasses import replace
from importlib import metadata
from pathlib import Path

import joblib
import numpy as np
import pytest
from joblib.numpy_pickle import NumpyUnpickler

from pincom.artifacts import artifact as module
from pincom.artifacts.artifact import Artifact
from pincom.artifacts.store import Store
from pincom.errors import UnavailableError
from pincom.registry import versions
from tests.harness import tables
from tests.harness.deployment import Deployment, corrupt


def calls_of(scorer):
    return tables.records(scorer, scorer.score(tables.draw(40, seed=3)[2]))


@pytest.fixture
def stored(sqlite_deployment):
    return sqlite_deployment.registry, sqlite_deployment.add_model()


def test_a_stored_version_makes_the_calls_of_the_one_that_was_trained(stored):
    registry, version = stored
    artifact, content = registry.artifact(version), tables.trained()
    assert calls_of(artifact.scorer()) == calls_of(content.scorer)
    assert artifact.card() == content.card
    assert artifact.estimators().keys() == content.scorer.estimators.keys()
    assert artifact.template() is None


def test_the_manifest_records_how_the_version_was_made(stored):
    registry, version = stored
    manifest = registry.artifact(version).manifest
    assert (manifest.format, manifest.options["seed"]) == (1, 0)
    assert (manifest.features, manifest.classes) == ([*tables.FEATURES], [*tables.CLASSES])
    assert manifest.libraries["scikit-learn"] == metadata.version("scikit-learn")


def test_what_serving_and_refitting_load_names_no_class_of_ours_or_scikit_learns(stored):
    registry, version = stored
    for part in ("scorer", "held_out", "training_data"):
        content = registry.store.fetch(f"{version.artifact_key}/{part}.joblib").read_bytes()
        assert b"sklearn" not in content
        assert b"pincom." not in content


@pytest.mark.skipif(not Path("/proc/self/maps").exists(), reason="needs Linux's /proc")
def test_the_scorer_is_mapped_so_that_processes_share_it(stored):
    registry, version = stored
    scorer = registry.artifact(version).scorer()
    assert f"{version.artifact_key}/scorer.joblib" in Path("/proc/self/maps").read_text()
    assert scorer.classes == tables.CLASSES


@pytest.mark.parametrize(
    ("part", "opener"),
    [
        ("manifest.json", "scorer"),
        ("scorer.joblib", "scorer"),
        ("card.json", "card"),
        ("recipe.json", "recipe"),
        ("held_out.joblib", "held_out"),
        ("training_data.joblib", "dataset"),
        ("estimators.joblib", "estimators"),
    ],
)
def test_a_flipped_bit_is_refused_before_anything_is_unpickled(stored, monkeypatch, part, opener):
    registry, version = stored
    corrupt(registry, version, part)
    monkeypatch.setattr(NumpyUnpickler, "load", lambda *_, **__: pytest.fail("it was opened"))
    with pytest.raises(UnavailableError, match=f"cells@1 is corrupt: {part}"):
        getattr(registry.artifact(version), opener)()


@pytest.mark.skipif(not Path("/proc/self/maps").exists(), reason="needs Linux's /proc")
def test_the_shared_copy_cannot_be_changed_and_goes_with_its_last_user(stored):
    registry, version = stored
    key = f"{version.artifact_key}/scorer.joblib"
    checksum = registry.artifact(version).manifest.checksums["scorer.joblib"]
    from pincom.artifacts.sealed import sealed_copy

    with sealed_copy(registry.store.fetch(key), key, checksum) as path:
        with pytest.raises(PermissionError):
            Path(path).write_bytes(b"")
        with pytest.raises(PermissionError), Path(path).open("r+b", buffering=0) as copy:
            copy.write(b"!")
    registry.store.fetch(key).unlink()
    with pytest.raises(FileNotFoundError), sealed_copy(registry.store.fetch(key), key, checksum):
        pass


@pytest.mark.parametrize("part", ["scorer", "held_out", "training_data", "estimators"])
def test_a_file_that_changes_after_its_check_is_used_as_it_was(stored, monkeypatch, part):
    registry, version = stored
    load, opened = NumpyUnpickler.load, []

    def load_after_a_change(*arguments, **options):
        registry.store.fetch(f"{version.artifact_key}/{part}.joblib").write_bytes(b"")
        opened.append(load(*arguments, **options))
        return opened[-1]

    sound = joblib.load(registry.store.fetch(f"{version.artifact_key}/{part}.joblib"))
    monkeypatch.setattr(NumpyUnpickler, "load", load_after_a_change)
    getattr(registry.artifact(version), "dataset" if part == "training_data" else part)()
    assert joblib.hash(opened, coerce_mmap=True) == joblib.hash([sound], coerce_mmap=True)


def test_a_damaged_copy_of_a_remote_file_is_fetched_again_and_goes_with_its_version(tmp_path):
    with Deployment(tmp_path, store_url=f"memory://{tmp_path.name}") as deployment:
        registry, version = deployment.registry, deployment.add_model()
        corrupt(registry, version)
        assert calls_of(registry.artifact(version).scorer()) == calls_of(tables.trained().scorer)
        registry.forget_deleted()
        assert registry.store.copies("versions") == {version.artifact_key}
        with registry.database.writing() as elsewhere:
            versions.delete(elsewhere, "cells", "local")
        registry.forget_deleted()
        assert not list(tmp_path.rglob("*.joblib"))


def test_a_missing_file_is_named(stored):
    registry, version = stored
    registry.store.fetch(f"{version.artifact_key}/scorer.joblib").unlink()
    with pytest.raises(UnavailableError, match=r"scorer\.joblib cannot be read"):
        registry.artifact(version).scorer()


def test_under_another_scikit_learn_it_scores_but_refuses_its_pickles(stored, monkeypatch):
    registry, version = stored
    trained_with = metadata.version("scikit-learn")
    monkeypatch.setattr(module.metadata, "version", lambda _: "9.9")
    artifact = registry.artifact(version)
    assert calls_of(artifact.scorer()) == calls_of(tables.trained().scorer)
    with pytest.raises(UnavailableError, match=f"{trained_with}, and 9.9 .* refit cells@1"):
        artifact.estimators()


def test_a_newer_format_is_refused(tmp_path, monkeypatch):
    with monkeypatch.context() as later_release:
        later_release.setattr(module.VersionContent, "format", module.FORMAT + 1)
        artifact = Artifact.write(Store(tmp_path), "one", tables.trained())
    with pytest.raises(UnavailableError, match=f"format {module.FORMAT + 1}"):
        artifact.scorer()


def test_a_member_of_the_users_own_serves_from_its_pickle(tmp_path):
    from sklearn.tree import DecisionTreeClassifier

    from pincom import PINComClassifier

    _, labels, values = tables.draw(90)
    members = ["nb", DecisionTreeClassifier(max_depth=3, random_state=0)]
    fitted = PINComClassifier(members=members, folds=3, repeats=1).fit(values, np.array(labels))
    content = replace(tables.trained(), scorer=fitted.scorer_)
    scorer = Artifact.write(Store(tmp_path), "one", content).scorer()
    assert list(scorer.estimators) == ["decisiontreeclassifier"]
    assert calls_of(scorer) == calls_of(fitted.scorer_)


@pytest.mark.parametrize("shared", [True, False])
def test_a_version_whose_arrays_disagree_is_refused_in_spite_of_its_checksums(tmp_path, shared):
    content = tables.trained()
    coverage = replace(content.scorer.coverage, block_of=content.scorer.coverage.block_of + 9)
    damaged = replace(content, scorer=replace(content.scorer, coverage=coverage))
    with pytest.raises(UnavailableError, match=r"do not agree.*blocks.*models refit"):
        Artifact.write(Store(tmp_path), "disagreeing", damaged).scorer(shared)
