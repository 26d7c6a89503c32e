"""The page sends a matrix once, however often it is used."""

import pytest
from playwright.sync_api import expect

from tests.harness import tables


@pytest.fixture
def sent(visitor):
    """The uploads that the page has begun."""
    uploads = []
    visitor.page.on("request", lambda one: one.url.endswith("/uploads") and uploads.append(one))
    return uploads


def test_corrections_and_downloads_reuse_the_upload(visitor, sent):
    visitor.classify(tables.table(30))
    visitor.page.get_by_text("Reading options").click()
    with visitor.page.expect_response("**/result"):
        visitor.field("combobox", "Classify the file").select_option("rows")
    assert visitor.download().path().read_text().count("\n") == 31
    assert len(sent) == 1


def test_labels_added_in_mid_upload_do_not_restart_it(visitor, sent):
    held = []
    visitor.page.route("**/uploads", lambda route: held.append(route))
    visitor.open("train")
    with visitor.page.expect_request("**/uploads"):
        visitor.choose("Expression matrix", tables.table(30))
    sheet = "id,label\n" + "".join(f"cell{row},{'AB'[row % 2]}\n" for row in range(30))
    visitor.choose("Labels", sheet.encode())
    expect(visitor.page.get_by_text("Uploading")).to_be_visible()
    held[0].continue_()
    expect(visitor.figure("Classes")).to_have_text("2")
    assert len(sent) == 1


def test_cancelling_ends_the_upload_and_trying_again_begins_another(visitor, sent):
    visitor.page.route("**/uploads", lambda _: None, times=1)
    visitor.open("train")
    visitor.choose("Expression matrix", tables.table(30, labelled=True))
    with visitor.page.expect_event("requestfailed"):
        visitor.button("Cancel").click()
    visitor.button("Try again").click()
    expect(visitor.figure("Classes")).to_have_text("3")
    assert len(sent) == 2


def test_an_upload_that_has_expired_is_sent_again(visitor, site, sent):
    visitor.classify(tables.table(30))
    site.registry.store.remove(f"uploads/{sent[0].response().json()['id']}")
    assert visitor.download().path().read_text().count("\n") == 31
    assert len(sent) == 2
