"""Time the web page's slider, sorting and search on a long table, up to the next painted frame.

python -m benchmarks.web_page [ROWS]
"""

import shutil
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from playwright.sync_api import Locator, Page, sync_playwright

from tests.api.web.conftest import QUIET
from tests.harness import tables
from tests.harness.deployment import Deployment

TIMED = """async (control, value) => {
    const start = performance.now();
    if (value === null) control.click();
    else Object.assign(control, {value}).dispatchEvent(new Event("input"));
    await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    return performance.now() - start;
}"""


def report(what: str, control: Locator, values: list[str | None]) -> None:
    times = [control.evaluate(TIMED, value) for value in values]
    print(f"{what}: median {median(times):.0f} ms, slowest {max(times):.0f} ms")


def measure(page: Page, file: Path) -> None:
    page.get_by_role("combobox", name="Model").wait_for()
    start = time.perf_counter()
    page.get_by_label("Data to classify", exact=True).set_input_files(file)
    page.get_by_role("slider").wait_for(timeout=600_000)
    print(f"From file to slider, on a server just started: {time.perf_counter() - start:.1f} s")
    for column in ("Id", "Confidence"):
        report(f"Sort by {column}", page.get_by_role("button", name=column, exact=True), [None] * 3)
    report("Slider", page.get_by_role("slider"), [str(stop) for stop in range(50, 100)])
    report("Search", page.get_by_role("searchbox"), ["cell12345"[:end] for end in range(1, 10)])


def main(rows: int) -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        Deployment(Path(folder)) as deployment,
        sync_playwright() as playwright,
    ):
        deployment.add_model()
        file = Path(folder, "cells.csv")
        file.write_bytes(tables.table(rows, seed=2))
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        page = browser.new_page()
        page.goto(f"http://127.0.0.1:{deployment.serve().port}")
        measure(page, file)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 100_000)
