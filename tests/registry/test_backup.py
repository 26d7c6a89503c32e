import zipfile

import pytest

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
            copy.writestr(name, source.read(name) + b" " * (name == source.namelist()[-1]))
    with pytest.raises(UnavailableError, match="cells@2 is corrupt"):
        restore_backup(sqlite_deployment.registry, altered)
    assert sqlite_deployment.registry.models() == []


def test_a_file_cut_short_is_refused(original, sqlite_deployment):
    original.backup.write_bytes(original.backup.read_bytes()[:-100])
    with pytest.raises(InputError, match="damaged"):
        restore_backup(sqlite_deployment.registry, original.backup)


def test_a_failed_backup_leaves_the_earlier_file_as_it_was(original):
    earlier = original.backup.read_bytes()
    corrupt(original.registry, original.registry.resolve("cells@2"))
    with pytest.raises(UnavailableError, match="corrupt"):
        write_backup(original.registry, original.backup)
    assert original.backup.read_bytes() == earlier
    assert list(original.backup.parent.glob(".backup*")) == []
