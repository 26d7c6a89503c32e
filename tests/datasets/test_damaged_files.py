"""The fuzzer's check, on a seeded sample of edits to one small file of each kind."""

from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.fuzz_readers import SEEDS, read_every_way

PIECES = [b"", b"\n", b"\t", b",", b";", b'"', b" ", b"#", b"!", b"0", b"-1", b"NA", b"\xff", b"\0"]
EDITS = st.tuples(st.floats(0, 1), st.integers(0, 12), st.sampled_from(PIECES))


def test_each_seed_is_a_file_that_some_reader_takes(tmp_path):
    assert all(read_every_way(seed, tmp_path) for seed in SEEDS)


@given(st.sampled_from(SEEDS), st.lists(EDITS, min_size=1, max_size=4))
@settings(max_examples=400)
def test_a_damaged_file_is_read_whole_or_refused_and_never_crashes(tmp_path_factory, data, edits):
    for share, length, piece in edits:
        at = int(share * len(data))
        data = data[:at] + piece + data[at + length :]
    for values, ids, features in read_every_way(data, tmp_path_factory.getbasetemp()):
        assert values.shape == (len(ids), len(features))
