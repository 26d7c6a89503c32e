"""Keys, limits, and text that looks like markup."""

import pytest
from playwright.sync_api import Error, expect

from tests.harness import tables
from tests.harness.deployment import Deployment

LABEL, ROW_ID = "<b id=marked>B</b>", "<img id=marked src=x>"


@pytest.fixture(scope="module")
def locked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("locked")
    with Deployment(folder, require_key=True, max_upload_bytes=50_000) as deployment:
        deployment.add_model()
        deployment.add_model(swapped=True)
        deployment.keys = {name: deployment.add_key(name, name) for name in ("predict", "admin")}
        deployment.server = deployment.serve()
        yield deployment


def sign_in(visitor, key):
    visitor.page.get_by_label("Key").fill(key)
    visitor.page.keyboard.press("Enter")


def test_a_key_is_asked_for_kept_in_the_tab_and_given_up(visit, locked):
    visitor, addresses = visit(locked.server), []
    visitor.page.on("request", lambda request: addresses.append(request.url))
    visitor.open()
    sign_in(visitor, "no such key é")
    expect(visitor.alert).to_contain_text("unknown or revoked")
    sign_in(visitor, f" {locked.keys['admin']} ")
    visitor.button("Sign out").wait_for()
    visitor.page.reload()
    visitor.classify(tables.table(30))
    assert visitor.download().path().read_text().count("\n") == 31
    visitor.open("report/cells@1")
    expect(visitor.page.frame_locator("iframe").locator("h1")).to_contain_text("cells")
    assert not any(locked.keys["admin"] in address for address in addresses)
    visitor.button("Sign out").click()
    expect(visitor.page.get_by_label("Key")).to_be_focused()


@pytest.mark.parametrize(("scope", "offered"), [("predict", 0), ("admin", 1)])
def test_only_what_a_key_allows_is_offered(visit, locked, scope, offered):
    visitor = visit(locked.server)
    visitor.open("models/cells")
    sign_in(visitor, locked.keys[scope])
    visitor.rows("Highest precision").first.wait_for()
    expect(visitor.button("Promote version 2")).to_have_count(offered)
    expect(visitor.link("Report")).to_have_count(2 * offered)
    expect(visitor.alert).to_have_count(0)
    visitor.link("Train").click()
    expect(visitor.page.get_by_text("Training needs a key")).to_have_count(1 - offered)
    expect(visitor.button("Train")).to_have_count(offered)


def test_a_file_over_the_limit_is_refused_before_it_is_sent(visit, locked):
    visitor, methods = visit(locked.server), set()
    visitor.page.on("request", lambda request: methods.add(request.method))
    visitor.open()
    sign_in(visitor, locked.keys["predict"])
    visitor.classify(tables.table(2000))
    expect(visitor.alert).to_contain_text("this server takes 50 kB")
    assert methods == {"GET"}


def test_markup_in_ids_labels_and_file_names_stays_text(visitor, site):
    def shows_as_text(scope, text):
        expect(scope.get_by_text(text).first).to_be_visible()
        expect(scope.locator("#marked")).to_have_count(0)

    table = tables.table(90, labelled=True, rename={"B": LABEL, "T": "__proto__"})
    table = table.replace(b"cell0,", f"{ROW_ID},".encode())
    site.api.done(site.api.submit("/v1/models/marked/trainings", table, **tables.QUICK))
    visitor.open("train")
    visitor.choose("Expression matrix", table, "<i id=marked>.csv")
    for text in (LABEL, ROW_ID, "<i id=marked>.csv"):
        shows_as_text(visitor.page, text)
    visitor.classify(table, "marked")
    assert {row[0] for row in visitor.cells("By class")} == {LABEL, "NK", "__proto__"}
    visitor.button(ROW_ID).click()
    shows_as_text(visitor.page.get_by_role("dialog"), ROW_ID)
    visitor.button("Close").click()
    visitor.choose("Data to classify", f"id,{LABEL},other\na,1,2\n".encode())
    shows_as_text(visitor.alert, LABEL)
    visitor.open("report/marked")
    shows_as_text(visitor.page.frame_locator("iframe"), LABEL)


def test_the_browser_itself_refuses_to_turn_text_into_markup(browser, site):
    with browser.new_context() as context:
        page = context.new_page()
        policy = page.goto(str(site.api.base_url)).headers["content-security-policy"]
        assert policy.startswith("default-src 'none'")
        assert "unsafe" not in policy
        with pytest.raises(Error, match="TrustedHTML"):
            page.evaluate("document.body.innerHTML = '<b>text</b>'")
