from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from pincom.database import SCHEMA_REVISION, Database, alembic_config, metadata
from pincom.errors import InputError, UnavailableError
from pincom.jobs.queue import jobs
from pincom.registry.feedback import feedback
from pincom.registry.keys import keys
from pincom.registry.versions import models
from pincom.settings import Settings
from tests.harness.deployment import Deployment


def test_the_migrations_build_exactly_the_tables_that_the_code_declares(deployment):
    assert {jobs, models, keys, feedback} <= set(metadata.tables.values())
    with deployment.registry.database.reading() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []
        script = ScriptDirectory.from_config(alembic_config(connection))
    assert script.get_current_head() == SCHEMA_REVISION


def test_processes_that_start_together_on_an_empty_database_all_come_up(tmp_path, database_url):
    with Deployment(tmp_path) as launcher, ThreadPoolExecutor() as threads:
        fresh = {"home": tmp_path / "fresh", "database_url": database_url}
        runs = [threads.submit(launcher.run, "models", "list", "--json", **fresh) for _ in range(3)]
        assert [run.result() for run in runs] == [b'{"models":[]}\n'] * 3


def test_a_failed_transaction_leaves_nothing(deployment):
    database = deployment.registry.database

    def write_then_fail():
        with database.writing() as connection:
            connection.execute(models.insert().values(name="half", last_number=1))
            raise KeyError

    with pytest.raises(KeyError):
        write_then_fail()
    with database.reading() as connection:
        assert connection.execute(models.select()).all() == []


def test_a_database_from_a_newer_release_is_refused(deployment):
    with deployment.registry.database.writing() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(UnavailableError, match="Upgrade pincom"):
        Database.open(deployment.settings)


def test_a_file_that_is_no_database_gets_a_message(tmp_path):
    (tmp_path / "pincom.db").write_text("id,label\n" * 100)
    with pytest.raises(UnavailableError, match="not a database"):
        Database.open(Settings(home=tmp_path))


def test_an_unreachable_server_gets_a_message_without_the_password(tmp_path):
    url = f"postgresql://me:secret@/pincom?host={tmp_path}"
    with pytest.raises(UnavailableError, match="is running") as refusal:
        Database.open(Settings(home=tmp_path, database_url=url))
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize("url", ["mysql://localhost/pincom", "not a url", "sqlite://"])
def test_another_kind_of_url_is_refused(tmp_path, url):
    with pytest.raises(InputError, match="PINCOM_DATABASE_URL"):
        Database.open(Settings(home=tmp_path, database_url=url))


def opened(url):
    return closing(Database.open(Settings(database_url=url)))


@pytest.mark.parametrize("revoked", ["CREATE", "ALL"])
def test_a_role_without_rights_on_the_schema_is_told_what_to_grant(postgres, revoked):
    url, role = postgres.new_database(), f"without_{revoked.lower()}"
    with psycopg.connect(url, autocommit=True) as owner:
        owner.execute(f"CREATE ROLE {role} LOGIN; REVOKE {revoked} ON SCHEMA public FROM PUBLIC")
        with pytest.raises(UnavailableError, match="GRANT USAGE, CREATE ON SCHEMA public"):
            opened(url.replace("pincom@", f"{role}@"))
        owner.execute(f"GRANT USAGE, CREATE ON SCHEMA public TO {role}")
    with opened(url.replace("pincom@", f"{role}@")) as database, database.reading() as connection:
        assert connection.execute(models.select()).all() == []


def test_a_sql_ascii_database_keeps_any_text(postgres):
    url = postgres.new_database("--encoding=SQL_ASCII", "--template=template0")
    with opened(url) as database, database.writing() as connection:
        connection.execute(models.insert().values(name="Müller細胞", last_number=1))
        assert connection.execute(models.select()).one().name == "Müller細胞"


def test_writers_see_each_other_whatever_the_servers_default_isolation(postgres):
    url = postgres.new_database()
    with psycopg.connect(url, autocommit=True) as owner:
        setting = "default_transaction_isolation = 'repeatable read'"
        owner.execute(f"ALTER DATABASE {owner.info.dbname} SET {setting}")

    def add_next(_):
        with database.writing() as connection:
            count = len(connection.execute(models.select()).all())
            connection.execute(models.insert().values(name=f"m{count}", last_number=count))
        return count

    with opened(url) as database, ThreadPoolExecutor(4) as threads:
        assert sorted(threads.map(add_next, range(40))) == list(range(40))
