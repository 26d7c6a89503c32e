from collections import Counter

from tests.harness import tables


def test_a_model_is_listed_and_described(site):
    listed = {model["name"]: model for model in site.api.get("/v1/models").json()["models"]}
    details = site.api.get("/v1/models/cells").json()
    assert details["versions"] == listed["cells"]["versions"]
    assert (details["features"], details["classes"]) == ([*tables.FEATURES], [*tables.CLASSES])
    assert details["card"] == tables.trained().card.model_dump()
    assert details["reachable_precision"] > 0.9


def test_promotion_rollback_and_deletion_take_effect_with_their_answer(site):
    site.add_model("moving")
    site.add_model("moving")

    def serving():
        return site.api.predict("moving").json().get("version")

    assert serving() == 1
    assert site.api.post("/v1/models/moving@2/promote").json()["active_version"] == 2
    assert serving() == 2
    assert site.api.delete("/v1/models/moving@2").status_code == 409
    assert site.api.post("/v1/models/moving/rollback").json()["active_version"] == 1
    assert serving() == 1
    assert site.api.delete("/v1/models/moving").status_code == 204
    assert serving() is None
    events = site.api.get("/v1/models/moving/history").json()["events"]
    by_api = [event["action"] for event in events if event["actor"] == "local"]
    assert by_api == ["promote", "rollback", "delete", "delete"]


def test_a_dry_run_counts_the_calls_that_a_promotion_would_change(site):
    site.add_model("twins")
    site.add_model("twins", swapped=True)
    before, after = (site.api.predict(f"twins@{n}", 90).json()["predictions"] for n in (1, 2))
    moves = Counter(
        (old["predicted_class"], new["predicted_class"])
        for old, new in zip(before, after, strict=True)
        if old["predicted_class"] != new["predicted_class"]
    )
    job = site.api.submit("/v1/models/twins@2/comparisons", tables.table(90, seed=1))
    change = site.api.done(job)["comparison"]
    assert {(move["before"], move["after"]): move["rows"] for move in change["changes"]} == moves
    assert change["class_changed"] == moves.total() > 40
    assert change["accepted_after"] == sum(call["accepted"] for call in after)
    assert site.api.predict("twins").json()["version"] == 1
