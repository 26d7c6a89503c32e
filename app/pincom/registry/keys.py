"""API keys. Only a digest is stored: a key is 256 random bits, so a slow hash would add nothing."""

import hashlib
import secrets
from dataclasses import dataclass
from datetime import datetime
from typing import get_args

import sqlalchemy as sa
from pydantic import BaseModel
from sqlalchemy import Connection

from pincom.database import clock, metadata
from pincom.errors import ConflictError, NotFoundError
from pincom.schemas.models import check_name
from pincom.schemas.server import KeyScope

SCOPES: tuple[KeyScope, ...] = get_args(KeyScope)

keys = sa.Table(
    "keys",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("digest", sa.Text, nullable=False, unique=True),
    sa.Column("scope", sa.Text, nullable=False),
    sa.Column("created_at", sa.Double, nullable=False),
    sa.Column("revoked_at", sa.Double),
)


@dataclass(frozen=True)
class Caller:
    actor: str
    scope: KeyScope

    def may(self, scope: KeyScope) -> bool:
        """Each scope includes those before it."""
        return SCOPES.index(self.scope) >= SCOPES.index(scope)

    @property
    def restricted_to(self) -> str | None:
        """The owner whose jobs and labels this caller may touch. None means anybody's."""
        return None if self.may("admin") else self.actor


class KeyRecord(BaseModel):
    name: str
    scope: KeyScope
    created_at: datetime
    revoked_at: datetime | None


def digest_of(key: bytes) -> str:
    return hashlib.sha256(key).hexdigest()


def create(connection: Connection, name: str, scope: KeyScope) -> str:
    """Return the new key, which cannot be recovered later."""
    if connection.scalar(sa.select(keys.c.name).where(keys.c.name == check_name(name))):
        # Jobs and history name keys, so even a revoked key keeps its name.
        raise ConflictError(f"A key was already named {name!r}. Choose another name.", "key_exists")
    key = f"pincom_{secrets.token_urlsafe(32)}"
    connection.execute(
        keys.insert().values(
            name=name, digest=digest_of(key.encode()), scope=scope, created_at=clock(connection)
        )
    )
    return key


def revoke(connection: Connection, name: str) -> None:
    revoked_at = sa.func.coalesce(keys.c.revoked_at, clock(connection))
    changed = connection.execute(
        keys.update().where(keys.c.name == check_name(name)).values(revoked_at=revoked_at)
    )
    if not changed.rowcount:
        raise NotFoundError(f"No key is named {name!r}. See `pincom keys list`.", "unknown_key")


def records(connection: Connection) -> list[KeyRecord]:
    rows = connection.execute(keys.select().order_by(keys.c.name)).mappings()
    return [KeyRecord.model_validate(dict(row)) for row in rows]


def callers(connection: Connection) -> dict[str, Caller]:
    """The holders of the keys in force, by digest."""
    rows = connection.execute(keys.select().where(keys.c.revoked_at.is_(None)))
    return {row.digest: Caller(f"key:{row.name}", row.scope) for row in rows}
