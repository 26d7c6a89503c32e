"""The tables of models, versions and their history, and their queries. None of them commits."""

from dataclasses import dataclass
from itertools import groupby
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Connection

from pincom.database import clock, metadata
from pincom.errors import ConflictError, NotFoundError
from pincom.schemas.models import Action, Event, ModelSummary, VersionSummary, split_reference

_NAMES_SHOWN = 10

# A row outlives its versions, so that `name@3` can never come to mean another model.
models = sa.Table(
    "models",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("last_number", sa.Integer, nullable=False),
)

versions = sa.Table(
    "versions",
    metadata,
    sa.Column("name", sa.Text, sa.ForeignKey("models.name"), primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True),
    # Promotions form a stack: the version with the highest rank is active, and a rollback pops it.
    sa.Column("promotion_rank", sa.Integer),
    sa.Column("artifact_key", sa.Text, nullable=False),
    sa.Column("checksum", sa.Text, nullable=False),
    sa.Column("created_at", sa.Double, nullable=False),
    sa.Column("created_by", sa.Text, nullable=False),
    sa.Column("labelled_rows", sa.Integer, nullable=False),
    sa.Column("feature_count", sa.Integer, nullable=False),
    sa.Column("class_count", sa.Integer, nullable=False),
    sa.Column("accuracy", sa.Double, nullable=False),
    sa.Column("reachable_precision", sa.Double, nullable=False),
)

events = sa.Table(
    "events",
    metadata,
    sa.Column("name", sa.Text, sa.ForeignKey("models.name"), primary_key=True),
    sa.Column("position", sa.Integer, primary_key=True),
    sa.Column("action", sa.Text, nullable=False),
    sa.Column("version", sa.Integer, nullable=False),
    sa.Column("actor", sa.Text, nullable=False),
    sa.Column("at", sa.Double, nullable=False),
)


@dataclass(frozen=True)
class Version:
    name: str
    number: int
    active: bool
    artifact_key: str
    checksum: str

    def __str__(self) -> str:
        return f"{self.name}@{self.number}"


_siblings = versions.alias()
_top_rank = (
    sa.select(sa.func.max(_siblings.c.promotion_rank))
    .where(_siblings.c.name == versions.c.name)
    .scalar_subquery()
)
_active = sa.func.coalesce(versions.c.promotion_rank == _top_rank, sa.false()).label("active")
_VERSIONS = sa.select(
    versions.c.name, versions.c.number, _active, versions.c.artifact_key, versions.c.checksum
).order_by(versions.c.name, versions.c.number)


def all_versions(connection: Connection) -> list[Version]:
    return [Version(*row) for row in connection.execute(_VERSIONS)]


def versions_of(connection: Connection, name: str) -> list[Version]:
    """Oldest first; never empty."""
    found = [Version(*row) for row in connection.execute(_VERSIONS.where(versions.c.name == name))]
    if found:
        return found
    if _last_number(connection, name) is not None:
        raise unknown_model(name, "It was deleted. Train it again, or restore a backup.")
    names = sa.select(versions.c.name).distinct().order_by(versions.c.name).limit(_NAMES_SHOWN)
    known = ", ".join(connection.scalars(names))
    remedy = f"Models here include: {known}." if known else "Train one first, with `pincom train`."
    raise unknown_model(name, remedy)


def resolve(connection: Connection, reference: str) -> Version:
    """The version that `name` or `name@version` means now."""
    name, number = split_reference(reference)
    candidates = versions_of(connection, name)
    for version in candidates:
        if version.number == number or (number is None and version.active):
            return version
    numbers = ", ".join(str(version.number) for version in candidates)
    deleted = ", as that was deleted" * (0 < (number or 0) <= (_last_number(connection, name) or 0))
    raise NotFoundError(
        f"{name} has no version {number}{deleted}. It has: {numbers}.", "unknown_version"
    )


def _last_number(connection: Connection, name: str) -> int | None:
    query = sa.select(models.c.last_number).where(models.c.name == name)
    last: int | None = connection.scalar(query)
    return last


def points_at(connection: Connection, artifact_key: str) -> bool:
    query = sa.select(sa.exists().where(versions.c.artifact_key == artifact_key))
    return bool(connection.scalar(query))


def summaries(connection: Connection, name: str | None = None) -> list[ModelSummary]:
    query = sa.select(versions, versions.c.number.label("version"), _active)
    if name is not None:
        query = query.where(versions.c.name == name)
    rows = connection.execute(query.order_by(versions.c.name, versions.c.number)).mappings()
    result = []
    for model, group in groupby(rows, key=lambda row: row["name"]):
        listed = [VersionSummary.model_validate(dict(row)) for row in group]
        active = next(version.version for version in listed if version.active)
        result.append(ModelSummary(name=model, active_version=active, versions=listed))
    return result


def add(
    connection: Connection, name: str, columns: dict[str, Any], actor: str, promote_now: bool
) -> Version:
    """Record the next version of `name`. A model's only version is always active."""
    last = _last_number(connection, name)
    number = (last or 0) + 1
    if last is None:
        connection.execute(models.insert().values(name=name, last_number=number))
    else:
        connection.execute(models.update().where(models.c.name == name).values(last_number=number))
    connection.execute(
        versions.insert().values(
            name=name, number=number, created_at=clock(connection), created_by=actor, **columns
        )
    )
    _record(connection, name, "register", number, actor)
    if promote_now or len(versions_of(connection, name)) == 1:
        return promote(connection, f"{name}@{number}", actor)
    return resolve(connection, f"{name}@{number}")


def promote(connection: Connection, reference: str, actor: str) -> Version:
    version = resolve(connection, reference)
    if not version.active:
        rank = _record(connection, version.name, "promote", version.number, actor)
        connection.execute(versions.update().where(_is(version)).values(promotion_rank=rank))
    return resolve(connection, reference)


def previous(connection: Connection, name: str) -> Version:
    """The version that a rollback would make active."""
    active = resolve(connection, name)
    number = connection.scalar(
        sa.select(versions.c.number)
        .where(versions.c.name == name, versions.c.promotion_rank < _top_rank)
        .order_by(versions.c.promotion_rank.desc())
    )
    if number is None:
        raise ConflictError(
            f"No other version of {name} was active before {active}. Promote the one you want.",
            "nothing_to_roll_back",
        )
    return resolve(connection, f"{name}@{number}")


def roll_back(connection: Connection, name: str, actor: str) -> Version:
    target, active = previous(connection, name), resolve(connection, name)
    connection.execute(versions.update().where(_is(active)).values(promotion_rank=None))
    _record(connection, name, "rollback", target.number, actor)
    return resolve(connection, name)


def delete(connection: Connection, reference: str, actor: str) -> list[Version]:
    """Remove `name@version`, or every version of `name`, and return what was removed."""
    name, number = split_reference(reference)
    doomed = versions_of(connection, name)
    if number is not None:
        version = resolve(connection, reference)
        if version.active and len(doomed) > 1:
            raise ConflictError(
                f"{version} is active. Promote another version first, or delete {name} as a whole.",
                "version_is_active",
            )
        doomed = [version]
    for version in doomed:
        connection.execute(versions.delete().where(_is(version)))
        _record(connection, name, "delete", version.number, actor)
    return doomed


def deleted_through(connection: Connection, name: str) -> int:
    """The highest version number given out before the model last lost all its versions, or 0."""
    query = sa.select(events.c.action, events.c.version).where(events.c.name == name)
    living = newest = through = 0
    for action, number in connection.execute(query.order_by(events.c.position)):
        living += (action == "register") - (action == "delete")
        newest = max(newest, number)
        if not living:
            through = newest
    return through


def check_not_deleted(connection: Connection, name: str, at_start: int | None) -> None:
    """`at_start` is what `deleted_through` gave when a training began."""
    if at_start is not None and deleted_through(connection, name) != at_start:
        raise ConflictError(
            f"The model {name!r} was deleted after this training began, so no version was saved. "
            "To make a new model of that name, train again.",
            "model_deleted",
        )


def history(connection: Connection, name: str) -> list[Event]:
    """Also of a model that was deleted."""
    query = events.select().where(events.c.name == name).order_by(events.c.position)
    found = [Event.model_validate(dict(row)) for row in connection.execute(query).mappings()]
    if not found:
        raise unknown_model(name)
    return found


def unknown_model(name: str, remedy: str = "Check the name.") -> NotFoundError:
    return NotFoundError(f"There is no model named {name!r}. {remedy}", "unknown_model")


def _is(version: Version) -> sa.ColumnElement[bool]:
    return (versions.c.name == version.name) & (versions.c.number == version.number)


def _record(connection: Connection, name: str, action: Action, number: int, actor: str) -> int:
    """Append to the model's history, and return the event's position in it."""
    position = connection.execute(
        sa.select(sa.func.count()).select_from(events).where(events.c.name == name)
    ).scalar_one()
    connection.execute(
        events.insert().values(
            name=name,
            position=position,
            action=action,
            version=number,
            actor=actor,
            at=clock(connection),
        )
    )
    return position
