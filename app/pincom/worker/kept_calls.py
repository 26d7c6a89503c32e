"""A batch's calls, kept beside its result for the true labels that may come back.

The result itself will not do: it comes in six formats, may leave rows out, and its
spreadsheet-safe ids can differ from the ids as written.
"""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from pydantic_core import to_json

from pincom.prediction.batch import CalledBlock

FILE = "kept_calls.jsonl"


@contextmanager
def writing(file: Path) -> Iterator[Callable[[CalledBlock], None]]:
    """A function to call with each block, which becomes one line of three columns."""
    with file.open("wb") as stream:

        def keep(block: CalledBlock) -> None:
            classes = block.calls.columns()["predicted_class"].tolist()
            stream.write(to_json([block.ids, classes, block.calls.accepted.tolist()]) + b"\n")

        yield keep


def read(stream: BinaryIO) -> dict[str, str | None]:
    """The accepted class of every id; None where the call was withheld."""
    return {
        row_id: called if accepted else None
        for line in stream
        for row_id, called, accepted in zip(*json.loads(line), strict=True)
    }
