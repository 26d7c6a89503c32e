import json

import pytest
from click.testing import CliRunner

from pincom.cli import main
from tests.harness import tables


@pytest.fixture
def pincom(sqlite_deployment):
    """Runs a command against `cells`, whose second version swaps two classes."""
    sqlite_deployment.add_model()
    sqlite_deployment.add_model(swapped=True)

    def run(*arguments, status=0, home=sqlite_deployment.settings.home, answer=None):
        environment = {"PINCOM_HOME": str(home)}
        result = CliRunner().invoke(
            main, list(map(str, arguments)), answer, environment, catch_exceptions=False
        )
        assert result.exit_code == status, result.output
        return result

    return run


def active(pincom):
    return json.loads(pincom("models", "show", "cells", "--json").stdout)["version"]


def test_list_and_show_describe_the_versions(pincom):
    lines = [line.split()[:3] for line in pincom("models", "list").stdout.splitlines()]
    assert lines[1:] == [["cells", "1", "active"], ["cells", "2", "300"]]
    shown = pincom("models", "show", "cells@2").stdout
    assert shown.startswith("cells@2: accuracy 0.")
    assert all(f"\n{name} " in shown for name in (*tables.CLASSES, "cb", "nb"))


@pytest.mark.parametrize("target", [["cells@2"], ["cells", "2"], ["cells"]])
def test_promote_and_rollback_are_recorded(pincom, target):
    pincom("models", "promote", *target)
    assert active(pincom) == 2
    pincom("models", "rollback", "cells")
    assert active(pincom) == 1
    last = pincom("models", "history", "cells").stdout.splitlines()[-1].split()
    assert last[3:5] == ["rollback", "1"]


def test_a_dry_run_shows_the_changes_and_promotes_nothing(pincom, tmp_path):
    (tmp_path / "new.csv").write_bytes(tables.table(60, seed=1))
    shown = pincom("models", "promote", "cells@2", "--dry-run", tmp_path / "new.csv").stdout
    assert "If version 2 replaced version 1, of 60 rows" in shown
    moves = [line.split()[:2] for line in shown.splitlines()]
    assert ["B", "T"] in moves
    assert ["T", "B"] in moves
    assert active(pincom) == 1


def test_refit_rebuilds_a_version_from_what_it_stores(pincom, sqlite_deployment):
    pincom("models", "refit", "cells@2", "--promote")
    details = sqlite_deployment.registry.details("cells")
    assert (details.version, details.card.curve) == (3, tables.trained(True).card.curve)


def test_only_a_whole_model_needs_confirming_before_it_is_deleted(pincom):
    pincom("models", "delete", "cells@2")
    assert "as that was deleted" in pincom("models", "show", "cells@2", status=1).stderr
    assert "deleted" not in pincom("models", "show", "cells@3", status=1).stderr
    pincom("models", "delete", "cells", answer="n\n", status=1)
    assert active(pincom) == 1
    pincom("models", "delete", "cells", "--yes")
    assert "named 'cells'. It was deleted" in pincom("models", "show", "cells", status=1).stderr


def test_a_key_is_printed_once_and_listed_without_it(pincom):
    key = pincom("keys", "create", "lab", "--scope", "train").stdout.strip()
    pincom("keys", "revoke", "lab")
    listed = pincom("keys", "list").stdout
    assert key.startswith("pincom_")
    assert key not in listed
    assert listed.splitlines()[1].split()[:2] == ["lab", "train"]
    assert listed.count("UTC") == 2


def test_a_restored_backup_predicts_as_the_original(pincom, tmp_path):
    (tmp_path / "new.csv").write_bytes(tables.table(20, seed=1))
    pincom("backup", tmp_path / "backup.zip")
    pincom("restore", tmp_path / "backup.zip", home=tmp_path / "elsewhere")
    predict = ("predict", "cells@2", tmp_path / "new.csv")
    assert pincom(*predict, home=tmp_path / "elsewhere").stdout == pincom(*predict).stdout
