"""From the JSON of a request to options and arrays.

A large body is parsed in another process, so this imports neither the server nor the scorer.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import jiter
from pydantic import ValidationError

from pincom.errors import InputError, LimitError
from pincom.prediction.samples import Samples
from pincom.schemas.options import PredictOptions
from pincom.schemas.predictions import BY_NAME, IN_ORDER, PredictRequest

_FAULTS_SHOWN = 3


@dataclass(frozen=True)
class Capacity:
    """The width of a model's rows, and how many of them one request may hold."""

    model: str
    width: int
    rows: int

    def check(self, rows: int) -> None:
        if rows > self.rows:
            raise LimitError(
                f"The request has {rows:,} rows, and the limit for this model is {self.rows:,}. "
                f"Upload them as a file to /v1/models/{self.model}/batches.",
                "too_many_rows",
            )


def parse_samples(text: bytes, capacity: Capacity) -> tuple[Samples, PredictOptions]:
    def convert(parsed: Any) -> tuple[Samples, PredictOptions]:
        # Counted first, as checking millions of tiny rows would take far longer than parsing them.
        if isinstance(parsed, dict) and isinstance(listed := parsed.get("samples"), list):
            capacity.check(len(listed))
        body = PredictRequest.model_validate(parsed)
        samples = Samples.of(body.samples)
        body.samples.clear()
        return samples, body

    return parse_json(text, convert)


def parse_json[T](text: bytes, convert: Callable[[Any], T]) -> T:
    if not text:
        raise InputError("The body is empty. Send JSON, as /docs shows.", "empty_body")
    try:
        # Other parsers keep the last of a repeated feature without a word.
        parsed = jiter.from_json(text, cache_mode="keys", catch_duplicate_keys=True)
    except ValueError as error:
        raise InputError(
            f"The body cannot be read as JSON: {str(error)[:200]}. /docs shows an example.",
            "malformed_body",
        ) from None
    try:
        return convert(parsed)
    except ValidationError as error:
        # It holds the input, which must not travel back from another process.
        raise invalid_request(error.errors()) from None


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
