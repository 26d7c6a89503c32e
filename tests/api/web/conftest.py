import base64

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.harness.processes import PATIENCE_SECONDS

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
    "--disable-quic",
]
DROP = """(target, files) => {
    const dataTransfer = new DataTransfer();
    for (const [name, encoded] of files) {
        const content = Uint8Array.from(atob(encoded), (letter) => letter.charCodeAt(0));
        dataTransfer.items.add(new File([content], name));
    }
    target.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true, cancelable: true}));
}"""


class Visitor:
    """Somebody at the page, who finds things by their roles and labels."""

    def __init__(self, page, origin):
        self.page, self.origin = page, origin
        self.slider = page.get_by_role("slider", name="Precision")
        self.alert = page.get_by_role("alert")

    def open(self, address=""):
        self.page.goto(f"{self.origin}/#/{address}")

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def link(self, name):
        return self.page.get_by_role("link", name=name, exact=True)

    def field(self, role, name):
        return self.page.get_by_role(role, name=name)

    def tile(self, name):
        return self.page.get_by_role("group", name=name, exact=True)

    def figure(self, name):
        return self.tile(name).locator("strong")

    def rows(self, table):
        return self.page.get_by_role("table", name=table, exact=True).locator("tbody tr")

    def cells(self, table):
        self.rows(table).first.wait_for()
        return self.rows(table).evaluate_all(
            "rows => rows.map(row => [...row.cells].map(cell => cell.textContent))"
        )

    def choose(self, label, content, name="cells.csv"):
        file = {"name": name, "mimeType": "text/csv", "buffer": content}
        self.page.get_by_label(label, exact=True).set_input_files(file)

    def drop(self, label, files):
        encoded = [[name, base64.b64encode(content).decode()] for name, content in files.items()]
        self.page.get_by_label(label, exact=True).locator("..").evaluate(DROP, encoded)

    def classify(self, content, model="cells"):
        self.open(f"classify/{model}")
        expect(self.field("combobox", "Model").locator(":checked")).to_contain_text(f"{model},")
        self.choose("Data to classify", content)
        self.slider.or_(self.alert).wait_for()

    def download(self):
        with self.page.expect_download() as started:
            self.button("Download").click()
        return started.value

    def tab_to(self, target):
        for _ in range(60):
            if target.evaluate("element => element === document.activeElement"):
                return
            self.page.keyboard.press("Tab")
        pytest.fail(f"the keyboard never reaches {target}")


@pytest.fixture(scope="module")
def browser(chromium):
    expect.set_options(timeout=PATIENCE_SECONDS * 1000 / 3)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def visit(browser):
    """Open a server's page. A script error, a breach of policy or an outside request fails."""
    context = browser.new_context(viewport={"width": 1280, "height": 800})
    context.set_default_timeout(PATIENCE_SECONDS * 1000 / 3)
    faults = []

    def watch_console(message):
        # The server's refusals are logged too, and the page shows those.
        if message.type == "error" and "/v1/" not in message.location["url"]:
            faults.append(message.text)

    def start(server):
        origin, page = f"http://127.0.0.1:{server.port}", context.new_page()
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("console", watch_console)
        page.route(
            lambda url: not url.startswith((origin, "blob:", "data:")),
            lambda route: (faults.append(route.request.url), route.abort()),
        )
        return Visitor(page, origin)

    yield start
    context.close()
    assert faults == []


@pytest.fixture
def visitor(visit, site):
    return visit(site.server)
