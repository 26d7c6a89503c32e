"""Registered models, their versions and their history."""

import re
from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

from pincom.errors import InputError
from pincom.schemas.card import ModelCard

Action = Literal["register", "promote", "rollback", "delete"]

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}")
_NUMBER = re.compile(r"[vV]?([0-9]{1,9})")


def check_name(name: str) -> str:
    """A name for a model or a key, which must read the same in a URL and in a shell."""
    if not _NAME.fullmatch(name):
        raise InputError(
            f"{name[:80]!r} cannot be a name. Use up to 64 letters, digits, dots, dashes and "
            "underscores, starting with a letter or digit.",
            "bad_name",
        )
    return name


def split_reference(reference: str) -> tuple[str, int | None]:
    """The name and the version number of `name` or `name@version`.

    >>> split_reference("pbmc"), split_reference("pbmc@2")
    (('pbmc', None), ('pbmc', 2))
    """
    name, at, version = reference.partition("@")
    if not at:
        return check_name(name), None
    if not (number := _NUMBER.fullmatch(version)):
        raise InputError(
            f"{version[:80]!r} is not a version. Write NAME or NAME@NUMBER, such as pbmc@2.",
            "bad_version",
        )
    return check_name(name), int(number[1])


class VersionSummary(BaseModel):
    version: int
    active: bool
    created_at: datetime
    created_by: str
    labelled_rows: int
    feature_count: int
    class_count: int
    accuracy: float
    reachable_precision: float


class ModelSummary(BaseModel):
    name: str
    active_version: int
    versions: list[VersionSummary]


class ModelList(BaseModel):
    models: list[ModelSummary]


class ModelDetails(ModelSummary):
    """A model, described by one of its versions."""

    version: int = Field(description="The version that the fields below describe.")
    features: list[str] = Field(
        description="In the order that a list of values must follow.", repr=False
    )
    classes: list[str]
    members: list[str]
    reachable_precision: float
    card: ModelCard = Field(description="Accuracy, curves and expected calls, on held-out rows.")
    options: dict[str, Any]
    format: int
    libraries: dict[str, str]
    checksums: dict[str, str] = Field(repr=False)


class Event(BaseModel):
    action: Action
    version: int = Field(description="After a rollback, the version that became active.")
    actor: str
    at: datetime


class History(BaseModel):
    events: list[Event] = Field(description="Oldest first.")
