"""A batch's calls, kept beside its result for the true labels that may come back.

The result itself will not do: it comes in six formats, may leave rows out, and its
spreadsheet-safe ids can differ from the ids as written.
"""

import json
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np
from pydantic_core import to_json

from pincom.prediction.batch import CalledBlock
from pincom.prediction.fingerprints import fingerprints

FILE = "kept_calls.jsonl"


@contextmanager
def writing(file: Path) -> Iterator[Callable[[CalledBlock], None]]:
    """A function to call with each block, which becomes one line of four columns."""
    with file.open("wb") as stream:

        def keep(block: CalledBlock) -> None:
            assert block.values is not None
            classes = block.calls.columns()["predicted_class"].tolist()
            rows = fingerprints(block.values).astype("<u8").tobytes().hex()
            stream.write(to_json([block.ids, classes, block.calls.accepted.tolist(), rows]) + b"\n")

        yield keep


def read(stream: BinaryIO) -> dict[str, tuple[str, int] | None]:
    """The accepted class and the fingerprint of every id; None where the call was withheld."""
    calls = {}
    for ids, classes, accepted, *kept in map(json.loads, stream):
        # A batch of schema 0002 kept no fingerprints, so each of its rows passes for a new one.
        packed = bytes.fromhex(kept[0]) if kept else secrets.token_bytes(8 * len(ids))
        rows = np.frombuffer(packed, "<u8").tolist()
        for row_id, called, counts, row in zip(ids, classes, accepted, rows, strict=True):
            calls[row_id] = (called, row) if counts else None
    return calls
