from dataclasses import replace

import pytest

from pincom.api import model_cache as module
from pincom.api.model_cache import ModelCache
from pincom.errors import NotFoundError, UnavailableError
from tests.harness import tables
from tests.harness.deployment import corrupt


def held(cache):
    return sorted(str(model.version) for model in cache.loaded())


@pytest.fixture
def cache(sqlite_deployment):
    sqlite_deployment.add_model()
    two_models = ModelCache(sqlite_deployment.registry, capacity=2)
    two_models.refresh()
    return two_models


def test_active_versions_are_loaded_before_anybody_asks_and_only_once(cache):
    assert cache.peek("cells") is cache.load("cells@1")


def test_a_promotion_is_followed_and_a_pinned_version_stays(sqlite_deployment, cache):
    sqlite_deployment.add_model()
    cache.refresh()
    assert cache.peek("cells").version.number == 1
    sqlite_deployment.registry.promote("cells@2")
    cache.refresh()
    assert [cache.peek(name).version.number for name in ("cells", "cells@1")] == [2, 1]


def test_the_old_version_serves_until_a_corrupt_one_is_mended(
    sqlite_deployment, cache, monkeypatch
):
    registry, second = sqlite_deployment.registry, sqlite_deployment.add_model()
    registry.promote("cells@2")
    mend = corrupt(registry, second)
    cache.refresh()
    assert cache.peek("cells").version.number == 1
    assert "cells@1 answered in place of cells@2" in cache.peek("cells").warnings[0]
    with pytest.raises(UnavailableError, match="corrupt"):
        cache.load("cells@2")

    mend()
    monkeypatch.setattr(module, "_RETRY_SECONDS", 0)
    cache.refresh()
    assert cache.peek("cells").version.number == 2
    assert cache.peek("cells").warnings == cache.peek("cells@1").warnings == ()


def test_the_least_recently_used_model_makes_room(sqlite_deployment, cache):
    for name in ("genes", "tumours"):
        sqlite_deployment.add_model(name)
    cache.refresh()
    assert held(cache) == ["cells@1", "genes@1"]
    cache.peek("cells")
    cache.load("tumours")
    cache.refresh()
    assert held(cache) == ["cells@1", "tumours@1"]


def test_a_promotion_in_a_full_cache_evicts_the_version_that_it_replaces(sqlite_deployment, cache):
    sqlite_deployment.add_model("genes")
    cache.refresh()
    cache.peek("cells")
    sqlite_deployment.registry.promote(str(sqlite_deployment.add_model()))
    cache.refresh()
    assert held(cache) == ["cells@2", "genes@1"]


def test_a_deleted_model_stops_serving(sqlite_deployment, cache):
    sqlite_deployment.registry.delete("cells")
    cache.refresh()
    with pytest.raises(NotFoundError):
        cache.load("cells")


def test_a_version_that_breaks_while_loading_keeps_no_other_from_serving(sqlite_deployment):
    content = tables.trained()
    sqlite_deployment.registry.register("broken", replace(content, example=content.example[:1]))
    sqlite_deployment.add_model()
    cache = ModelCache(sqlite_deployment.registry, capacity=2)
    cache.refresh()
    assert held(cache) == ["cells@1"]
    with pytest.raises(UnavailableError, match="refit broken@1"):
        cache.load("broken")
