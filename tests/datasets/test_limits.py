import gzip

import pytest

from pincom.datasets import limits
from tests.datasets.inputs import labelled, read, refused, write

TABLE = "id,A,B,C\n" + "".join(f"r{n},1,2,3\n" for n in range(30_000))


@pytest.mark.parametrize(
    ("limit", "value", "words"),
    [
        ("MAX_BYTES", 1_000, "1,000 bytes"),
        ("MAX_ROWS", 20_000, "20,000 rows"),
        ("MAX_COLUMNS", 3, "3 columns"),
        ("MAX_HELD_VALUES", 1_000, "1,000 values"),
    ],
)
def test_past_a_limit_the_refusal_states_it(tmp_path, monkeypatch, limit, value, words):
    path = write(tmp_path, TABLE)
    assert len(read(path)[1].rows) == 30_000
    monkeypatch.setattr(limits, limit, value)
    with refused("too_large", words):
        read(path)


def test_the_limit_on_bytes_holds_after_decompression(tmp_path, monkeypatch):
    path = write(tmp_path, gzip.compress(TABLE.encode()))
    monkeypatch.setattr(limits, "MAX_BYTES", path.stat().st_size + 1)
    with refused("too_large", "after decompression"):
        read(path)


def test_padding_that_expands_a_thousandfold_is_refused(tmp_path):
    with refused("too_large", "fold"):
        read(write(tmp_path, gzip.compress(b"id,A\nx,1\n" + (b" " * 2**20 + b"\n") * 64)))


def test_a_line_without_end_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_LINE_BYTES", 1_000)
    with refused("too_large", "one line"):
        read(write(tmp_path, "x" * 2_000))


def test_declared_sizes_are_refused_without_reading_on(tmp_path):
    with refused("too_large", "rows"):
        read(write(tmp_path, "#1.2\n99999999999\t1\nName\tDescription\tA\n"))


def test_label_files_have_a_limit_of_their_own(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_LABEL_BYTES", 10)
    with refused("too_large", "10 bytes"):
        labelled(tmp_path, TABLE, "id,label\nr1,a\nr2,b\n")
