import gzip
import os
import stat
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pincom.errors import InputError
from pincom.outputs import OutputError, format_of, write, writing


@pytest.fixture
def old(tmp_path):
    (tmp_path / "calls.csv").write_text("old")
    return tmp_path / "calls.csv"


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@given(
    st.binary(max_size=50), st.sampled_from(["a", "a.gz", "a.GZ", "[a]*", "é" * 127]), st.booleans()
)
def test_a_file_is_the_new_one_or_the_old_one_and_nothing_else_stays(
    tmp_path_factory, content, name, fails
):
    path = tmp_path_factory.mktemp("out") / name
    path.write_bytes(b"old")
    if fails:
        with pytest.raises(KeyboardInterrupt), writing(path) as file:  # noqa: PT012
            file.write_bytes(content)
            raise KeyboardInterrupt
        assert path.read_bytes() == b"old"
    else:
        write(path, content)
        assert (gzip.decompress if "." in name else bytes)(path.read_bytes()) == content
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("before", [0o600, 0o640, 0o666])
@pytest.mark.parametrize("private", [False, True])
def test_a_file_keeps_its_mode_and_is_hidden_meanwhile(old, before, private):
    old.chmod(before)
    os.utime(old, (0, 0))
    with writing(old, private) as file:
        assert (mode(file), mode(file.parent)) == (0o600, 0o700)
    assert mode(old) == before
    assert old.stat().st_mtime > 0


def test_a_new_file_follows_the_umask_unless_it_is_private(old, tmp_path):
    write(tmp_path / "new.gz", "")
    with writing(tmp_path / "private", private=True):
        pass
    assert (mode(tmp_path / "new.gz"), mode(tmp_path / "private")) == (mode(old), 0o600)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root may give a file away")
def test_a_file_keeps_its_owner_and_no_other_group_gains_its_rights(old, monkeypatch):
    os.chown(old, 123, 456)
    old.chmod(0o640)
    write(old, "new")
    assert (old.stat().st_uid, old.stat().st_gid, mode(old)) == (123, 456, 0o640)
    monkeypatch.setattr(os, "chown", lambda *_: None)
    write(old, "newer")
    assert mode(old) == 0o600


@pytest.mark.parametrize("target", ["calls.csv", "absent.csv"])
def test_a_link_is_written_through(old, target):
    link = old.with_name("link.csv")
    link.symlink_to(target)
    write(link, "new")
    assert (link.is_symlink(), old.with_name(target).read_text()) == (True, "new")


def test_a_read_only_file_a_folder_and_a_loop_of_links_are_refused(old):
    old.chmod(0o444)
    (loop := old.with_name("loop")).symlink_to("loop")
    for path, words in [(old, "read-only"), (old.parent, "is a folder"), (loop, "symbolic links")]:
        with pytest.raises(OutputError, match=words):
            write(path, "new")
    assert old.read_text() == "old"


def test_a_fifo_is_written_to_and_stays_one(tmp_path):
    os.mkfifo(fifo := tmp_path / "fifo")
    with ThreadPoolExecutor() as pool:
        read = pool.submit(fifo.read_text)
        write(fifo, "new")
    assert (read.result(), fifo.is_fifo()) == ("new", True)


def test_a_descriptor_that_appends_loses_nothing(old):
    with old.open("a") as file:
        (link := old.with_name("link")).symlink_to(f"/dev/fd/{file.fileno()}")
        write(Path(f"/dev/fd/{file.fileno()}"), " new")
        write(link, " newer")
    assert old.read_text() == "old new newer"


def test_two_writers_of_one_file_leave_each_other_alone(old):
    with writing(old) as slow:
        slow.write_text("slow")
        write(old, "quick")
    assert old.read_text() == "slow"


def test_an_input_that_cannot_be_read_is_not_blamed_on_the_output(old):
    with pytest.raises(FileNotFoundError, match="absent"), writing(old):
        old.with_name("absent").read_text()


@pytest.mark.parametrize("name", ["a", "a.txt", "a.v2", "a.gz", "run.0.9", "-", "a.csv.out"])
def test_an_ending_that_names_no_format_leaves_the_choice_open(name):
    assert [format_of(Path(name), ["csv", "tsv"], one) for one in (None, "tsv")] == ["csv", "tsv"]


@pytest.mark.parametrize(
    "ending", ["xls", "csv.zip", "csv.bz2", "xz", "zst", "H5", "rds", "html", "tar.gz", "gz.gz"]
)
def test_an_ending_that_names_another_format_is_refused(ending):
    with pytest.raises(InputError, match=r"End the name in \.csv or \.tsv"):
        format_of(Path(f"a.{ending}"), ["csv", "tsv"])
