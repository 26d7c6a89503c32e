"""Saving and writing under the rules that Windows documents, imitated on this system."""

import errno
import os
from pathlib import Path
from types import SimpleNamespace

import pytest

from pincom import outputs, platforms
from pincom.registry.catalog import Registry
from pincom.settings import Settings
from tests.harness import tables

fcntl = pytest.importorskip("fcntl")


@pytest.fixture
def windows(monkeypatch):
    """The descriptors that were flushed."""
    flushed, real_open = [], os.open

    def fsync(descriptor):
        if fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE == os.O_RDONLY:
            raise OSError(errno.EBADF, "Bad file descriptor")
        flushed.append(descriptor)

    def open_no_folder(path, flags, *rest):
        if Path(path).is_dir():
            raise PermissionError(errno.EACCES, "Permission denied")
        return real_open(path, flags, *rest)

    calls = {"open": open_no_folder, "close": os.close, "fsync": fsync}
    monkeypatch.setattr(platforms, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(
        platforms, "os", SimpleNamespace(O_RDONLY=os.O_RDONLY, O_RDWR=os.O_RDWR, **calls)
    )
    monkeypatch.setattr(os, "fsync", fsync)
    return flushed


def test_a_model_is_saved_and_flushed(windows, tmp_path):
    with Registry.open(Settings(home=tmp_path)) as registry:
        version = registry.register("cells", tables.trained(False))
        assert len(windows) == len(registry.artifact(version).files())


def test_an_output_replaces_an_older_one(windows, tmp_path):
    for content in ("old", "new"):
        outputs.write(tmp_path / "calls.csv", content)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["new"]
