"""The page's manual, and its vocabulary against the API's."""

import re
from pathlib import Path

from playwright.sync_api import expect

from pincom.api import web
from pincom.model.scores import Guard
from pincom.workflows.demo import held_out_cells
from tests.harness import manual
from tests.harness.demo import with_demo


def test_the_demo_runs_as_the_manual_says(visit, site):
    visitor = visit(with_demo(site).server)
    visitor.open()
    visitor.page.get_by_role("button", name="held-out cells").click()
    expect(visitor.tile("Accepted calls")).to_contain_text(f"of {len(held_out_cells().ids)} rows")
    expect(visitor.slider).to_be_focused()
    at_90 = int(visitor.figure("Accepted calls").inner_text())
    visitor.slider.fill("95")
    at_95 = int(visitor.figure("Accepted calls").inner_text())
    assert 0 < at_95 < at_90
    visitor.button("Check the accepted calls").click()
    expect(visitor.page.get_by_text(f"of {at_95} accepted calls were right")).to_be_visible()


def test_every_control_that_the_manual_names_is_on_the_page():
    files = Path(web.__file__).parent.rglob("*.js")
    source = "".join(file.read_text(encoding="utf-8") for file in files)
    named = re.findall(r"\*\*([^*]+)\*\*", manual.text("web-page.md"))
    assert named
    assert [name for name in named if f'"{" ".join(name.split())}"' not in source] == []


def test_the_page_has_words_for_every_reason(visitor):
    visitor.open()
    load = "import('./static/js/classify/reasons.js').then(m => Object.keys(m.REASONS))"
    guards = {guard.name.lower() for guard in Guard if guard != Guard.NONE}
    assert set(visitor.page.evaluate(load)) == {"below_precision", *guards}
