"""From the JSON of a request to options and arrays.

A large body is parsed in another process, so this imports neither the server nor the scorer.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from itertools import chain, pairwise
from operator import getitem
from typing import Any, Literal

import jiter
import numpy as np
from pydantic import ValidationError

from pincom.datasets.samples import Group, Layout, Samples
from pincom.errors import InputError, LimitError
from pincom.schemas.options import PredictOptions
from pincom.schemas.predictions import BY_NAME, IN_ORDER, PredictRequest

PIECE_BYTES = 2**17
"""How much JSON is parsed before any of it is checked. One long row may add to it."""

MOST_FIELDS = 100

type JsonPath = tuple[str | int, ...]
SAMPLES_PATH = ("samples",)

_FAULTS_SHOWN = 3
_PLACEHOLDER = "the long list"


@dataclass(frozen=True)
class LongList:
    """The one long list of a large body."""

    cuts: list[int]  # its brackets and the commas between its pieces
    entries: int


@dataclass(frozen=True)
class Capacity:
    """The width of a model's rows, and how many rows and feature names a request may hold."""

    model: str
    width: int
    rows: int
    names: int

    def check(self, rows: int) -> None:
        if rows > self.rows:
            raise LimitError(
                f"The request has {rows:,} rows, and the limit for this model is {self.rows:,}. "
                f"Upload them as a file to /v1/models/{self.model}/batches.",
                "too_many_rows",
            )

    def check_names(self, names: int) -> None:
        if names > self.names:
            raise LimitError(
                f"The request has more than {self.names:,} different keys, or values in one row. "
                f"That is the limit for this model, which uses {self.width:,} features. Send only "
                f"those, or upload a file to /v1/models/{self.model}/batches.",
                "too_many_features",
            )


def parse_samples(
    text: bytes, capacity: Capacity, long_list: LongList | None
) -> tuple[Samples, PredictOptions]:
    def convert(parsed: Any, later: Iterator[list[Any]]) -> tuple[Samples, PredictOptions]:
        if isinstance(parsed, dict) and isinstance(listed := parsed.get("samples"), list):
            capacity.check(long_list.entries if long_list else len(listed))
        body = _validated(parsed, 0)
        if long_list and len(long_list.cuts) > 2:
            samples = _joined(body, later, capacity)
        else:
            samples = Samples.of(body.samples)
        body.samples.clear()
        return samples, body

    return parse_json(text, long_list, SAMPLES_PATH, convert)


def _validated(parsed: Any, first_row: int) -> PredictRequest:
    check_fields(parsed, "The body")
    if isinstance(parsed, dict) and isinstance(parsed.get("samples"), list):
        for sample in parsed["samples"]:
            check_fields(sample, "A sample")
    try:
        return PredictRequest.model_validate(parsed)
    except ValidationError as error:
        faults = error.errors()
        for fault in faults:
            if len(place := fault["loc"]) > 1 and isinstance(place[1], int):
                fault["loc"] = (place[0], first_row + place[1], *place[2:])
        raise invalid_request(faults) from None


def _joined(first: PredictRequest, later: Iterable[list[Any]], capacity: Capacity) -> Samples:
    """Each piece becomes arrays before the next is parsed."""
    ids: list[str] = []
    batches: list[str] = []
    names: set[str] = set()
    groups: dict[Layout, tuple[list[int], list[Any]]] = {}
    bodies = (_validated({"samples": piece}, len(ids)) for piece in later)
    for body in chain([first], bodies):
        latest = Samples.of(body.samples).groups
        for group in latest:
            rows, blocks = groups.setdefault(group.layout, ([], []))
            if not rows and isinstance(group.layout, tuple):
                names.update(group.layout)
            rows += [len(ids) + row for row in group.rows]
            blocks.append(group.values)
        capacity.check_names(len(names))
        numbered = enumerate(body.samples, len(ids) + 1)
        ids += [str(number) if one.id is None else one.id for number, one in numbered]
        batches += [one.group or "" for one in body.samples]
        if any(isinstance(one.layout, int) and one.layout != capacity.width for one in latest):
            break  # The predictor refuses this row, whatever follows it.
    joined = [Group(key, rows, np.concatenate(blocks)) for key, (rows, blocks) in groups.items()]
    return Samples(ids, joined, batches if any(batches) else None)


def check_fields(parsed: Any, subject: str) -> None:
    """pydantic would describe each unknown field, at a kilobyte apiece."""
    if isinstance(parsed, dict) and len(parsed) > MOST_FIELDS:
        raise InputError(
            f"{subject} has {len(parsed):,} fields, and takes only a few; /docs lists them.",
            "invalid_request",
        )


def parse_json[T](
    text: bytes,
    long_list: LongList | None,
    path: JsonPath,
    convert: Callable[[Any, Iterator[list[Any]]], T],
) -> T:
    """`convert` gets the body, with the first piece of the list at `path`, and the later pieces."""
    if not text:
        raise InputError("The body is empty. Send JSON, as /docs shows.", "empty_body")
    try:
        if long_list is None:
            return convert(_loads(text), iter(()))
        start, *_, end = long_list.cuts
        shell = b'%s["%s"%s' % (text[:start], _PLACEHOLDER.encode(), text[end:])
        parsed = _loads(shell, "outside its long list")
        listed = _list_at(parsed, path)
        pieces = (_piece(text, *span) for span in pairwise(long_list.cuts))
        listed[:] = next(pieces)
        return convert(parsed, pieces)
    except ValidationError as error:
        # It holds the input, which must not travel back from another process.
        raise invalid_request(error.errors()) from None


def _list_at(parsed: Any, path: JsonPath) -> list[Any]:
    with suppress(LookupError, TypeError):
        listed: list[Any] = reduce(getitem, path, parsed)
        if listed == [_PLACEHOLDER]:
            return listed
    raise misplaced(path)


def _piece(text: bytes, start: int, end: int) -> list[Any]:
    place = f"between bytes {start:,} and {end:,}"
    piece: list[Any] = _loads(b"[%s]" % memoryview(text)[start + 1 : end], place)
    if not piece:
        raise _malformed(f"a value is missing {place}")
    return piece


def _loads(text: bytes, place: str | None = None) -> Any:
    # So large a piece is one wide row, whose names do not repeat.
    cache: Literal["keys", "none"] = "keys" if len(text) < 2 * PIECE_BYTES else "none"
    try:
        # Other parsers keep the last of a repeated feature without a word.
        return jiter.from_json(text, cache_mode=cache, catch_duplicate_keys=True)
    except ValueError as error:
        # The line and column within a part of the body would mislead.
        fault = f"{str(error).rsplit(' at line ', 1)[0][:200]} {place}" if place else str(error)
        raise _malformed(fault[:250]) from None


def _malformed(fault: str) -> InputError:
    return InputError(
        f"The body cannot be read as JSON: {fault}. /docs shows an example.", "malformed_body"
    )


def misplaced(path: JsonPath) -> InputError:
    return InputError(
        f"The body has hundreds of fields or values outside `{'.'.join(map(str, path))}`, where "
        "the rows belong. /docs lists the few other fields that it takes.",
        "invalid_request",
    )


def invalid_request(faults: Sequence[Any]) -> InputError:
    """The refusal of what pydantic found."""
    sentences = [_sentence(fault) for fault in faults[:_FAULTS_SHOWN]]
    if len(faults) > _FAULTS_SHOWN:
        sentences.append(f"{len(faults) - _FAULTS_SHOWN} more faults follow.")
    return InputError(" ".join(sentences), "invalid_request")


def _sentence(fault: Any) -> str:
    steps = [str(step)[:80] for step in fault["loc"] if step not in ("body", BY_NAME, IN_ORDER)]
    place, given = ".".join(steps) or "The body", fault.get("input")
    if fault["type"] == "extra_forbidden":
        return f"{place} is not a known field; /docs lists them."
    problem = fault["msg"].removeprefix("Value error, ")
    if isinstance(given, str | int | float):
        problem += f", not {repr(given)[:80]}"
    return f"{place}: {problem}."
