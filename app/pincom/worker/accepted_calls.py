"""A batch's accepted calls, kept beside its result for the true labels that may come back.

The result itself will not do: it comes in six formats, and spreadsheet-safe ids differ from
the ids as written.
"""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import compress
from pathlib import Path
from typing import BinaryIO

from pydantic_core import to_json

from pincom.prediction.batch import CalledBlock

FILE = "accepted.jsonl"


@contextmanager
def writing(file: Path) -> Iterator[Callable[[CalledBlock], None]]:
    """A function to call with each block. It adds one line, from id to class."""
    with file.open("wb") as stream:

        def keep(block: CalledBlock) -> None:
            calls = zip(block.ids, block.calls.columns()["predicted_class"].tolist(), strict=True)
            stream.write(to_json(dict(compress(calls, block.calls.accepted.tolist()))) + b"\n")

        yield keep


def read(stream: BinaryIO) -> dict[str, str]:
    return {row_id: called for line in stream for row_id, called in json.loads(line).items()}
