"""The engine, its transactions and the schema's migrations, for SQLite and PostgreSQL."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import sqlalchemy as sa
from sqlalchemy import Connection, Engine, exc

from pincom.errors import InputError, UnavailableError
from pincom.settings import Settings

if TYPE_CHECKING:
    from alembic.config import Config

# The newest migration. Naming it here saves importing Alembic at every start.
SCHEMA_REVISION = "0003"
_WRITERS_LOCK = int.from_bytes(b"pincom")
_USUAL_REMEDY = "Check that it is running and has free disk space, then try again."
_NEEDS_RIGHTS = (
    "Make the role in PINCOM_DATABASE_URL the owner of the database and of pincom's tables, or "
    "have the owner run: GRANT USAGE, CREATE ON SCHEMA public TO that role."
)
# By PostgreSQL's error code: insufficient privilege, no usable schema, untranslatable character.
_REMEDIES = {
    "42501": _NEEDS_RIGHTS,
    "3F000": _NEEDS_RIGHTS,
    "22P05": "Use a database whose encoding is UTF8.",
}

metadata = sa.MetaData()


class Database:
    def __init__(self, engine: Engine) -> None:
        self.engine = engine

    @classmethod
    def open(cls, settings: Settings) -> Self:
        """Connect, and bring the schema up to date."""
        database = cls(_create_engine(settings))
        database._migrate()
        return database

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with _explained(), self.engine.connect() as connection:
            yield connection

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """For reading several tables as they were at one moment."""
        with self.reading() as connection:
            if self.engine.name == "sqlite":
                connection.exec_driver_sql("BEGIN")
            else:
                connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            yield connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """One transaction, committed on success, with no other writer beside it.

        Writes are few and short, so PostgreSQL takes them in turn as SQLite must. What a
        transaction reads therefore holds until it commits, on both. Touch no file inside it.
        """
        with _explained(), self.engine.begin() as connection:
            if self.engine.name == "sqlite":
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            else:
                # A writer on a machine that vanished must not hold up the others for long.
                connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = '30s'")
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_WRITERS_LOCK)))
            yield connection

    def _migrate(self) -> None:
        with self.reading() as connection:
            if _revision(connection) == SCHEMA_REVISION:
                return
        from alembic import command

        with self.writing() as connection:
            revision = _revision(connection)
            if revision is not None and revision > SCHEMA_REVISION:
                raise UnavailableError(
                    f"The database has schema {revision} and this pincom knows {SCHEMA_REVISION}. "
                    "Upgrade pincom.",
                    "newer_database",
                )
            command.upgrade(alembic_config(connection), "head")


def clock(connection: Connection) -> float:
    """Seconds since 1970 by the database's clock, which all machines share. Tables store these."""
    if connection.dialect.name == "sqlite":
        seconds = "(julianday('now') - 2440587.5) * 86400"
    else:
        seconds = "extract(epoch FROM clock_timestamp())"
    return float(connection.exec_driver_sql(f"SELECT {seconds}").scalar_one())


def alembic_config(connection: Connection) -> Config:
    from alembic.config import Config

    package = Path(__file__).parent
    # A wheel holds the migrations inside the package; a checkout, at its top.
    folder = package / "migrations"
    if not folder.is_dir():
        folder = package.parents[1] / "migrations"
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(folder).replace("%", "%%"))
    return config


def _revision(connection: Connection) -> str | None:
    if not sa.inspect(connection).has_table("alembic_version"):
        return None
    return connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (exc.DBAPIError, exc.TimeoutError) as error:
        original = getattr(error, "orig", error)
        remedy = _REMEDIES.get(getattr(original, "sqlstate", ""))
        ours = isinstance(error, exc.IntegrityError | exc.ProgrammingError | exc.DataError)
        if ours and remedy is None:
            raise
        cause = str(original).strip().partition("\n")[0]
        raise UnavailableError(
            f"The database cannot be used ({cause}). {remedy or _USUAL_REMEDY}",
            "database_unavailable",
        ) from error


def _create_engine(settings: Settings) -> Engine:
    if settings.database_url is None:
        return _sqlite_engine(settings.home / "pincom.db")
    try:
        url = sa.make_url(settings.database_url)
    except exc.ArgumentError, ValueError:
        url = sa.URL.create("unreadable")
    if url.get_backend_name() in ("postgres", "postgresql"):
        return _postgres_engine(url)
    if url.get_backend_name() == "sqlite" and url.database:
        return _sqlite_engine(Path(url.database))
    raise InputError(
        "PINCOM_DATABASE_URL must look like postgresql://user:password@host/database. "
        "Unset it to use SQLite.",
        "bad_setting",
    )


def _sqlite_engine(file: Path) -> Engine:
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UnavailableError(
            f"Cannot make the folder {file.parent}: {error.strerror}. Set PINCOM_HOME to a "
            "folder you may write to.",
            "storage_unavailable",
        ) from error
    engine = sa.create_engine(
        sa.URL.create("sqlite", database=str(file)),
        # Without an isolation level the driver leaves BEGIN to `Database.writing`.
        connect_args={"isolation_level": None, "timeout": 30},
        hide_parameters=True,
    )

    @sa.event.listens_for(engine, "connect")
    def enforce_foreign_keys(driver_connection: Any, _: object) -> None:
        driver_connection.execute("PRAGMA foreign_keys = ON")

    return engine


def _postgres_engine(url: sa.URL) -> Engine:
    try:
        return sa.create_engine(
            url.set(drivername="postgresql+psycopg"),
            # A SQL_ASCII database would otherwise give bytes for text.
            connect_args={
                "connect_timeout": 5,
                "tcp_user_timeout": 15_000,
                "client_encoding": "utf8",
            },
            # Under a stricter default, a writer would see the tables as before it had the lock.
            isolation_level="READ COMMITTED",
            pool_pre_ping=True,
            hide_parameters=True,
        )
    except ImportError as error:
        raise UnavailableError(
            "PostgreSQL needs a driver: install pincom with its `postgres` extra.", "missing_extra"
        ) from error
