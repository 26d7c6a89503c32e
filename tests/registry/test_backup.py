import itertools
import zipfile

import pytest

from pincom.artifacts.artifact import Artifact
from pincom.errors import ConflictError, InputError, UnavailableError
from pincom.registry import keys
from pincom.registry.backup import restore_backup, write_backup
from tests.harness.deployment import Deployment, corrupt


@pytest.fixture
def original(tmp_path):
    with Deployment(tmp_path / "original") as deployment:
        deployment.add_model()
        deployment.add_model(swapped=True)
        deployment.registry.promote("cells@2")
        deployment.key = deployment.add_key("lab", "predict")
        deployment.backup = tmp_path / "backup.zip"
        write_backup(deployment.registry, deployment.backup)
        yield deployment


def test_a_backup_restores_into_either_database_and_work_goes_on(original, deployment):
    restored = deployment.registry
    assert restore_backup(restored, original.backup) == 2
    assert restored.details("cells") == original.registry.details("cells")
    assert restored.history("cells") == original.registry.history("cells")
    with restored.database.reading() as connection:
        assert keys.digest_of(original.key.encode()) in keys.callers(connection)
    assert restored.roll_back("cells").number == 1
    assert deployment.add_model().number == 3


def test_a_restore_overwrites_nothing(original):
    with pytest.raises(ConflictError, match="overwrites nothing"):
        restore_backup(original.registry, original.backup)


def test_a_backup_with_an_altered_artifact_restores_no_version(original, sqlite_deployment):
    altered = original.backup.with_name("altered.zip")
    with zipfile.ZipFile(original.backup) as source, zipfile.ZipFile(altered, "w") as copy:
        for name in source.namelist():
            copy.writestr(name, source.read(name) + b" " * (name == source.namelist()[-2]))
    with pytest.raises(UnavailableError, match="cells@2 is corrupt"):
        restore_backup(sqlite_deployment.registry, altered)
    assert sqlite_deployment.registry.models() == []
    assert sqlite_deployment.registry.store.names("versions") == []


def test_a_file_cut_short_is_refused(original, sqlite_deployment):
    original.backup.write_bytes(original.backup.read_bytes()[:-100])
    with pytest.raises(InputError, match="damaged"):
        restore_backup(sqlite_deployment.registry, original.backup)


def test_a_corrupt_version_fails_the_backup(original):
    corrupt(original.registry, original.registry.resolve("cells@2"))
    with pytest.raises(UnavailableError, match="corrupt"):
        write_backup(original.registry, original.backup)


def test_an_empty_registry_does_not_replace_a_backup(original, sqlite_deployment):
    with pytest.raises(InputError, match="PINCOM_HOME"):
        write_backup(sqlite_deployment.registry, original.backup)
    assert restore_backup(sqlite_deployment.registry, original.backup) == 2


@pytest.mark.parametrize("files_copied", [0, 3, 9])
def test_a_backup_goes_on_when_its_active_version_is_replaced_and_deleted(
    deployment, tmp_path, monkeypatch, files_copied
):
    registry, copy, count = deployment.registry, Artifact.copy, itertools.count()
    deployment.add_model("another")
    deployment.add_model()

    def copy_during_changes(*arguments):
        if next(count) == files_copied:
            registry.promote(str(deployment.add_model(swapped=True)))
            registry.delete("cells@1")
        copy(*arguments)

    monkeypatch.setattr(Artifact, "copy", copy_during_changes)
    assert write_backup(registry, tmp_path / "backup.zip") == 2
    with Deployment(tmp_path / "restored") as restored:
        restore_backup(restored.registry, tmp_path / "backup.zip")
        assert restored.registry.details("cells") == registry.details("cells")
        assert restored.registry.history("cells") == registry.history("cells")


def test_a_backup_takes_no_writers_lock(deployment, tmp_path):
    deployment.add_model()
    with deployment.registry.database.writing():
        assert write_backup(deployment.registry, tmp_path / "backup.zip") == 1
