import errno
import time

import pytest

from pincom.artifacts.store import made_before, new_id, open_store
from pincom.errors import UnavailableError
from pincom.settings import Settings


@pytest.fixture(params=["home", "folder", "fsspec"])
def store(request, tmp_path):
    urls = {"home": None, "folder": str(tmp_path / "shared"), "fsspec": f"memory://{new_id()}"}
    return open_store(Settings(home=tmp_path / "home", store_url=urls[request.param]))


def test_files_appear_only_when_their_folder_is_complete(store):
    with store.publish("jobs/one") as folder:
        (folder / "calls.csv").write_bytes(b"id\n")
        assert store.names("jobs") == []
    assert store.names("jobs") == ["one"]
    assert store.fetch("jobs/one/calls.csv").read_bytes() == b"id\n"
    with store.open("jobs/one/calls.csv") as stream:
        assert stream.read() == b"id\n"


def test_a_full_disk_is_named_and_leaves_nothing(store, tmp_path):
    def run_out_of_space():
        with store.publish("jobs/one") as folder:
            (folder / "calls.csv").write_bytes(b"id\n")
            raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(UnavailableError, match="No space left"):
        run_out_of_space()
    assert store.names("jobs") == []
    assert list(tmp_path.rglob("calls.csv")) == []


def test_removing_drops_local_copies_too_and_forgetting_only_those(store):
    with store.publish("versions/one") as folder:
        (folder / "part").write_bytes(b"1")
    store.forget("versions/one")
    assert store.fetch("versions/one/part").exists()
    store.remove("versions/one")
    store.remove("versions/one")
    assert not store.fetch("versions/one/part").exists()


def test_only_old_scratch_folders_are_cleared(store):
    with store.scratch() as folder:
        store.clear_scratch(before=time.time() - 60)
        assert folder.exists()
        store.clear_scratch(before=time.time() + 60)
        assert not folder.exists()


@pytest.mark.parametrize("name", ["notes", "cafe", "z" * 32])
def test_somebody_elses_file_never_counts_as_old(name):
    assert not made_before(name, time.time() + 60)
