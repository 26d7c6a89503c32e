import re
from pathlib import Path

import pytest

from pincom.errors import InputError
from pincom.settings import Settings, load_settings


def test_settings_come_from_the_environment_and_empty_means_unset(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PINCOM_HOME", "")
    monkeypatch.setenv("PINCOM_MAX_QUEUED_JOBS", "7")
    monkeypatch.setenv("PINCOM_LOG_LEVEL", "WARNING")
    settings = load_settings()
    assert settings.home == tmp_path / "models"
    assert (settings.max_queued_jobs, settings.log_level) == (7, "warning")


def test_a_bad_value_is_refused_by_the_name_of_its_variable(monkeypatch):
    monkeypatch.setenv("PINCOM_JOB_SLOTS", "many")
    with pytest.raises(InputError, match="PINCOM_JOB_SLOTS"):
        load_settings()


def test_a_misspelt_variable_is_refused_and_an_unrelated_one_is_not(monkeypatch):
    monkeypatch.setenv("PINCOM_SERVICE_HOST", "pincom.test")
    assert not load_settings().require_key
    monkeypatch.setenv("PINCOM_REQUIRE_KEYS", "true")
    with pytest.raises(InputError, match="PINCOM_REQUIRE_KEY,"):
        load_settings()


def test_the_database_password_stays_out_of_a_printed_settings_object():
    assert "secret" not in repr(Settings(database_url="postgresql://me:secret@localhost/pincom"))


def test_the_manual_lists_exactly_the_settings_there_are():
    page = (Path(__file__).parents[1] / "docs" / "settings.md").read_text()
    listed = set(re.findall(r"^\| `PINCOM_(\w+)`", page, re.MULTILINE))
    assert listed == {name.upper() for name in Settings.model_fields}
