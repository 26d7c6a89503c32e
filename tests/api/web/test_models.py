"""A model's own page: what it knows, and the life of its versions."""

from playwright.sync_api import expect

from pincom.library.saving import save_classifier
from tests import genes
from tests.harness import tables


def test_versions_are_compared_promoted_and_rolled_back(visitor, site):
    site.add_model("twice")
    site.add_model("twice", swapped=True)
    visitor.open("models")
    visitor.link("twice").click()
    assert [row[0] for row in visitor.cells("Highest precision")] == ["All calls", *tables.CLASSES]
    visitor.choose("Data to compare on", tables.table(60, seed=1))
    largest = {tuple(row[:2]) for row in visitor.cells("Changes of class")[:2]}
    assert largest == {("B", "T"), ("T", "B")}
    assert site.registry.resolve("twice").number == 1

    visitor.button("Promote version 2").click()
    expect(visitor.rows("Versions").first).to_contain_text("Version 2Active")
    assert site.registry.resolve("twice").number == 2
    visitor.button("Undo the last promotion").click()
    expect(visitor.rows("History").first).to_contain_text("Rolled back to version 1")
    assert site.registry.resolve("twice").number == 1


def test_an_address_of_no_model_says_so(visitor):
    visitor.open("models/nothing")
    expect(visitor.alert).to_contain_text("nothing")


def test_a_model_shows_its_classes_and_gives_its_features(visitor):
    visitor.open("classify/cells")
    expect(visitor.page.get_by_text("3 classes, 8 features")).to_be_visible()
    visitor.link("See them").click()
    assert sorted(row[:3] for row in visitor.cells("Classes")) == [
        [name, "", "100"] for name in tables.CLASSES
    ]
    with visitor.page.expect_download() as started:
        visitor.button("Download the list").click()
    assert tuple(started.value.path().read_text().split()) == tables.FEATURES


def test_a_broken_promise_shows_on_the_model_s_page(visitor, site):
    site.add_model("wrong", swapped=True)
    batch = site.api.done(site.api.batch(60, "wrong"))["id"]
    truth = tables.table(60, labelled=True)
    checked = site.api.done(site.api.submit(f"/v1/jobs/{batch}/labels", truth))["feedback"]
    visitor.open("models/wrong")
    (row,) = visitor.cells("Delivered precision")
    assert [*row[:3], row[-1]] == ["Version 1", "90%", str(checked["checked"]), "Promise not kept"]


def test_a_version_is_deleted_only_once_that_is_confirmed(visitor, site):
    for _ in range(2):
        site.add_model("doomed")
    visitor.open("models/doomed")
    visitor.button("Delete version 2").click()
    expect(visitor.button("Keep it")).to_be_focused()
    visitor.page.keyboard.press("Enter")
    expect(visitor.button("Delete version 1")).to_have_count(0)
    assert len(site.registry.summary("doomed").versions) == 2

    for version in (2, 1):
        visitor.button(f"Delete version {version}").click()
        visitor.button("Delete").click()
    visitor.link("cells").wait_for()
    assert "doomed" not in [model.name for model in site.registry.models()]


def test_a_model_with_many_classes_a_row_is_shown_as_such(visitor, site):
    x, y, new_x, _, _ = genes.world()
    save_classifier(genes.fitted(), "functions", x, y, settings=site.settings)
    visitor.open("models/functions")
    quality = genes.fitted().card_.pairs.average_precision
    expect(visitor.figure("Average precision")).to_have_text(f"{quality:.3f}")
    visitor.open("classify/functions")
    visitor.choose("Data to classify", new_x[:80].to_csv().encode())
    expect(visitor.page.get_by_text("each row's best one")).to_be_visible()
    expect(visitor.page.get_by_text("Were they right?")).to_have_count(0)
    site.registry.delete("functions")
