"""The registry as its users see it: rows and artifacts, changed in a safe order."""

from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Self

import sqlalchemy as sa
from sqlalchemy import Connection

from pincom.artifacts.artifact import Artifact
from pincom.artifacts.content import VersionContent
from pincom.artifacts.store import Store, new_id, open_store
from pincom.database import Database, clock, metadata
from pincom.errors import ConflictError, InputError, UnavailableError
from pincom.platforms import user_name
from pincom.registry import feedback, versions
from pincom.registry.versions import Version
from pincom.schemas.models import Event, ModelDetails, ModelSummary, check_name, split_reference
from pincom.settings import Settings

# Folders under `versions/` that are being written or removed, and that no version points at. What
# a killed process leaves is found here, and not by listing the store: a clean-up that is pointed
# at the wrong database must not take real models for leftovers.
reservations = sa.Table(
    "reservations",
    metadata,
    sa.Column("artifact_key", sa.Text, primary_key=True),
    sa.Column("since", sa.Double, nullable=False),
    sa.Column("discarded", sa.Boolean, nullable=False, server_default=sa.false()),
)


@dataclass(frozen=True)
class StoredVersion:
    """An artifact that is complete in the store, and that no row points at yet."""

    artifact_key: str
    checksum: str
    labelled_rows: int
    feature_count: int
    class_count: int
    accuracy: float
    reachable_precision: float

    @classmethod
    def write(cls, store: Store, key: str, content: VersionContent) -> Self:
        """`key` comes from `Registry.reserve`."""
        artifact = Artifact.write(store, key, content)
        return cls(
            artifact_key=artifact.key,
            checksum=artifact.checksum,
            labelled_rows=content.card.labelled_rows,
            feature_count=len(content.scorer.features),
            class_count=len(content.scorer.classes),
            accuracy=content.card.accuracy,
            reachable_precision=content.card.reachable_precision,
        )

    def register(
        self,
        connection: Connection,
        name: str,
        actor: str,
        promote: bool,
        deleted_through: int | None = None,
    ) -> Version:
        versions.check_not_deleted(connection, name, deleted_through)
        claim_reservation(connection, self.artifact_key)
        return versions.add(connection, name, asdict(self), actor, promote)


class Registry:
    """Where `actor` is left out, the history names the user who runs this process."""

    def __init__(self, database: Database, store: Store) -> None:
        self.database = database
        self.store = store

    @classmethod
    def open(cls, settings: Settings) -> Self:
        return cls(Database.open(settings), open_store(settings))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.database.close()

    def deleted_through(self, name: str) -> int:
        """Ask this before a training, and give it to `register`, lest a deleted model return."""
        with self.database.reading() as connection:
            return versions.deleted_through(connection, name)

    def register(
        self,
        name: str,
        content: VersionContent,
        promote: bool = False,
        actor: str | None = None,
        deleted_through: int | None = None,
    ) -> Version:
        check_name(name)
        actor = actor or _local_user()
        stored = StoredVersion.write(self.store, self.reserve(), content)
        try:
            with self.database.writing() as connection:
                return stored.register(connection, name, actor, promote, deleted_through)
        except ConflictError:
            self.discard(stored.artifact_key)
            raise

    def reserve(self, key: str | None = None) -> str:
        """The key of a new artifact. Unless a version claims it, it is discarded in time."""
        key = key or f"versions/{new_id()}"
        with self.database.writing() as connection:
            _reserve(connection, key)
        return key

    def discard(self, key: str) -> None:
        """Remove a reserved artifact, unless a version has claimed it."""
        with self.database.writing() as connection:
            # No version can claim a discarded key, so its files may then go without a lock.
            if not versions.points_at(connection, key):
                _release(connection, key)
                _reserve(connection, key, discarded=True)
        self.remove_discarded()

    def remove_discarded(self) -> None:
        """A reservation ends only once its files are gone, so a later call finishes the rest."""
        discarded = sa.select(reservations.c.artifact_key).where(reservations.c.discarded)
        with self.database.reading() as connection:
            keys = list(connection.scalars(discarded))
        with suppress(UnavailableError):
            for key in keys:
                self.store.remove(key)
                if not self.store.names(key):
                    with self.database.writing() as connection:
                        _release(connection, key)

    def forget_deleted(self) -> None:
        """Drop this machine's copies of versions that were deleted, wherever that was done."""
        # Listed first, so that a version that is registered meanwhile keeps its copy.
        if copies := self.store.copies("versions"):
            for key in copies - {version.artifact_key for version in self.versions()}:
                self.store.forget(key)

    def resolve(self, reference: str) -> Version:
        with self.database.reading() as connection:
            return versions.resolve(connection, reference)

    def candidate(self, reference: str) -> Version:
        """The version that promoting `reference` makes active: for a bare name, its newest."""
        name, number = split_reference(reference)
        if number is not None:
            return self.resolve(reference)
        with self.database.reading() as connection:
            return versions.versions_of(connection, name)[-1]

    def versions(self) -> list[Version]:
        with self.database.reading() as connection:
            return versions.all_versions(connection)

    def artifact(self, version: Version) -> Artifact:
        return Artifact(self.store, version.artifact_key, version.checksum, str(version))

    def models(self) -> list[ModelSummary]:
        with self.database.reading() as connection:
            return versions.summaries(connection)

    def summary(self, name: str) -> ModelSummary:
        with self.database.reading() as connection:
            found = versions.summaries(connection, name)
        if not found:
            raise versions.unknown_model(name)
        return found[0]

    def details(self, reference: str) -> ModelDetails:
        version = self.resolve(reference)
        artifact = self.artifact(version)
        card = artifact.card()
        return ModelDetails(
            **dict(self.summary(version.name)),
            **artifact.manifest.model_dump(exclude={"example"}),
            version=version.number,
            reachable_precision=card.reachable_precision,
            card=card,
        )

    def history(self, name: str) -> list[Event]:
        with self.database.reading() as connection:
            return versions.history(connection, check_name(name))

    def promote(self, reference: str, actor: str | None = None) -> Version:
        """Make a version active, if its artifact is sound."""
        version, actor = self.candidate(reference), actor or _local_user()
        self._check_servable(version)
        with self.database.writing() as connection:
            return versions.promote(connection, str(version), actor)

    def roll_back(self, name: str, actor: str | None = None) -> Version:
        """Undo the latest promotion that still stands."""
        if split_reference(name)[1] is not None:
            raise InputError(
                f"A rollback takes a bare name. To make {name} active, promote it.", "bad_name"
            )
        with self.database.reading() as connection:
            target = versions.previous(connection, name)
        self._check_servable(target)
        actor = actor or _local_user()
        with self.database.writing() as connection:
            return versions.roll_back(connection, name, actor)

    def delete(self, reference: str, actor: str | None = None) -> list[Version]:
        actor = actor or _local_user()
        with self.database.writing() as connection:
            deleted = versions.delete(connection, reference, actor)
            feedback.remove_deleted(connection, deleted[0].name)
            for version in deleted:
                _reserve(connection, version.artifact_key, discarded=True)
        self.remove_discarded()
        return deleted

    def _check_servable(self, version: Version) -> None:
        artifact = self.artifact(version)
        artifact.files()
        artifact.scorer(shared=False)


def claim_reservation(connection: Connection, key: str) -> None:
    """Call this in the transaction that makes a version point at `key`."""
    open_to_claim = (reservations.c.artifact_key == key) & ~reservations.c.discarded
    if not connection.execute(reservations.delete().where(open_to_claim)).rowcount:
        raise ConflictError(
            "The new version's files waited so long that they were removed as leftovers. Try "
            "again.",
            "reservation_expired",
        )


def discard_reservations(connection: Connection, before: float) -> None:
    older = reservations.update().where(reservations.c.since < before)
    connection.execute(older.values(discarded=True))


def _reserve(connection: Connection, key: str, discarded: bool = False) -> None:
    row = {"artifact_key": key, "since": clock(connection), "discarded": discarded}
    connection.execute(reservations.insert().values(row))


def _release(connection: Connection, key: str) -> None:
    connection.execute(reservations.delete().where(reservations.c.artifact_key == key))


def _local_user() -> str:
    return f"user:{user_name()}"
