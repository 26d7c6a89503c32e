from concurrent.futures import ThreadPoolExecutor

import pytest
from click.testing import CliRunner

from pincom.cli import main
from pincom.errors import ConflictError, InputError, NotFoundError, UnavailableError
from pincom.registry.catalog import Registry
from tests.harness import tables
from tests.harness.deployment import corrupt


@pytest.fixture
def registry(deployment):
    """With three versions of `cells`, the first of them active."""
    for _ in range(3):
        deployment.add_model()
    return deployment.registry


def test_the_first_version_is_active_and_later_ones_wait_unless_promoted(deployment):
    registry, content = deployment.registry, tables.trained()
    made = [
        registry.register("cells", content, promote=promote) for promote in (False, False, True)
    ]
    assert [(version.number, version.active) for version in made] == [
        (1, True),
        (2, False),
        (3, True),
    ]
    assert registry.resolve("cells") == made[2]
    assert registry.resolve("cells@2") == made[1]


def test_concurrent_trainings_of_one_name_get_distinct_versions(deployment):
    tables.trained()
    with ThreadPoolExecutor(8) as threads:
        made = list(threads.map(lambda _: deployment.add_model(), range(8)))
    assert sorted(version.number for version in made) == list(range(1, 9))
    assert sum(version.active for version in made) == 1


def test_rollbacks_undo_promotions_one_by_one(registry):
    registry.promote("cells@3")
    registry.promote("cells@2")
    assert [registry.roll_back("cells").number for _ in range(2)] == [3, 1]
    with pytest.raises(ConflictError, match="No other version"):
        registry.roll_back("cells")


def test_a_rollback_passes_over_a_deleted_version(registry):
    registry.promote("cells@2")
    assert registry.promote("cells").number == 3
    registry.delete("cells@2")
    assert registry.roll_back("cells").number == 1


def test_the_history_says_who_did_what_also_after_a_deletion(registry):
    registry.promote("cells@2", "key:ann")
    registry.promote("cells@2", "key:changes-nothing")
    registry.roll_back("cells", "key:bo")
    registry.delete("cells", "key:cy")
    events = registry.history("cells")
    assert [(event.action, event.version, event.actor) for event in events[4:7]] == [
        ("promote", 2, "key:ann"),
        ("rollback", 1, "key:bo"),
        ("delete", 1, "key:cy"),
    ]
    assert events[0].actor.startswith("user:")
    assert [event.at for event in events] == sorted(event.at for event in events)


def test_the_active_version_cannot_be_deleted_from_among_others(registry):
    with pytest.raises(ConflictError, match="Promote another"):
        registry.delete("cells@1")


def test_deleting_removes_the_files_and_a_number_is_never_used_again(deployment, registry):
    registry.delete("cells")
    assert (registry.models(), registry.store.names("versions")) == ([], [])
    again = deployment.add_model()
    assert (again.number, again.active) == (4, True)


def test_a_training_outlives_the_deletion_of_a_version_but_not_of_its_model(deployment, registry):
    def finish_training():
        return registry.register("cells", tables.trained(), deleted_through=at_start)

    at_start = registry.deleted_through("cells")
    registry.delete("cells@2")
    assert finish_training().number == 4
    registry.delete("cells")
    successor = deployment.add_model()
    with pytest.raises(ConflictError, match="deleted after this training began"):
        finish_training()
    assert registry.versions() == [successor]
    assert len(registry.store.names("versions")) == 1
    at_start = registry.deleted_through("cells")
    assert finish_training().number == 6


@pytest.mark.parametrize(
    "command",
    ["train T --name cells Q", "evaluate T --save-as cells Q", "models refit cells"],
)
def test_no_command_brings_back_a_model_deleted_while_it_ran(
    sqlite_deployment, tmp_path, monkeypatch, command
):
    def reserve_after_a_deletion(registry):
        registry.delete("cells")
        return reserve(registry)

    sqlite_deployment.add_model()
    reserve = Registry.reserve
    monkeypatch.setattr(Registry, "reserve", reserve_after_a_deletion)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "T").write_bytes(tables.table(90, labelled=True))
    arguments = command.replace("Q", "--members cb,nb --folds 3 --repeats 1").split()
    result = CliRunner(env=sqlite_deployment.environment()).invoke(main, arguments)
    assert result.exit_code == 1
    assert "deleted after this training began" in result.stderr
    assert sqlite_deployment.registry.models() == []


def test_a_corrupt_version_is_neither_promoted_nor_rolled_back_to(registry):
    registry.promote("cells@2")
    corrupt(registry, registry.resolve("cells@1"))
    corrupt(registry, registry.resolve("cells@3"), "training_data.joblib")
    with pytest.raises(UnavailableError, match="corrupt"):
        registry.promote("cells@3")
    with pytest.raises(UnavailableError, match="corrupt"):
        registry.roll_back("cells")
    assert registry.resolve("cells").number == 2


def test_what_is_unknown_is_refused_with_what_exists(registry):
    with pytest.raises(NotFoundError, match="include: cells"):
        registry.resolve("cell")
    with pytest.raises(NotFoundError, match="It has: 1, 2, 3"):
        registry.resolve("cells@4")


@pytest.mark.parametrize("name", ["../up", "a/b", "", ".hidden", "a@1", "x" * 65, "a\0", "a\n"])
def test_a_name_that_could_mislead_is_refused_before_anything_is_written(sqlite_deployment, name):
    with pytest.raises(InputError, match="cannot be a name"):
        sqlite_deployment.add_model(name)
    assert sqlite_deployment.registry.store.names("versions") == []
