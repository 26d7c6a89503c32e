"""New data on the page: the slider, the tables, a row, and the download."""

import csv
import io
import math
import re

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.harness import tables

BATCH = tables.table(120, seed=1)


def served(site, content=BATCH, model="cells", **options):
    """The rows and the summary of an ordinary batch."""
    job = site.api.submit(f"/v1/models/{model}/batches", content, **options)
    rows = list(csv.DictReader(io.StringIO(site.api.result(job).decode())))
    return rows, site.api.job(job)["summary"]


def percent(share):
    return f"{math.floor(share * 1000) / 10:.1f}%"


def rows_expected(rows):
    return f"{rows:.{int(rows < 9.95)}f}"


def errors(summary):
    return rows_expected(summary["accepted"] - summary["estimated_correct"])


def test_the_slider_shows_what_a_batch_at_that_precision_reports(visitor, site):
    visitor.classify(BATCH)
    requests, seen = [], set()
    visitor.page.on("request", lambda request: requests.append(request.url))
    for precision, per_class in [(0.93, False), (0.7, False), (0.88, True)]:
        _, summary = served(site, precision=precision, per_class=per_class)
        visitor.slider.fill(f"{precision * 100:.0f}")
        visitor.field("switch", "Within every class").set_checked(per_class)
        assert visitor.figure("Accepted calls").inner_text() == str(summary["accepted"])
        assert visitor.figure("Expected errors").inner_text() == errors(summary)
        estimate = percent(summary["estimated_precision"])
        assert visitor.figure("Estimated precision").inner_text() == estimate
        assert {row[0]: row[1:3] for row in visitor.cells("By class") if row[1][0] != "0"} == {
            name: [f"{one['accepted']} / {one['rows']}", errors(one)]
            for name, one in summary["by_class"].items()
            if one["accepted"]
        }
        visitor.field("combobox", "Rows to show").select_option("Accepted")
        expect(visitor.page.locator(".calls [role=status]")).to_contain_text(
            f"{summary['accepted']}"
        )
        seen.add(summary["accepted"])
    assert len(seen) == 3
    assert requests == []


def test_a_model_with_unlabelled_rows_shows_its_lower_bound_too(visitor, site):
    lines = tables.table(450, labelled=True).decode().splitlines(keepends=True)
    lines[301:] = [re.sub(",[A-Z]+,", ",,", line) for line in lines[301:]]
    training = "".join(lines).encode()
    site.api.done(site.api.submit("/v1/models/partly/trainings", training, **tables.QUICK))
    _, summary = served(site, model="partly", precision=0.8)
    visitor.classify(BATCH, "partly")
    visitor.slider.fill("80")
    tile = visitor.tile("Estimated precision")
    expect(tile).to_contain_text(percent(summary["estimated_precision"]))
    expect(tile).to_contain_text(f"at least {percent(summary['precision_lower_bound'])}")
    most = summary["accepted"] * (1 - summary["precision_lower_bound"])
    expect(visitor.tile("Expected errors")).to_contain_text(f"at most {rows_expected(most)}")
    assert {row[0]: row[3:] for row in visitor.cells("By class")} == {
        name: [percent(one["estimated_precision"]), percent(one["precision_lower_bound"])]
        for name, one in summary["by_class"].items()
    }


def test_a_precision_out_of_reach_is_explained_and_the_highest_in_reach_offered(visitor, site):
    site.api.done(site.api.train("small", rows=45))
    reachable = site.api.get("/v1/models/small").json()["reachable_precision"]
    visitor.classify(BATCH, "small")
    visitor.slider.fill("99")
    expect(visitor.page.get_by_role("heading", name="No call can be accepted")).to_be_visible()
    expect(visitor.page.get_by_text("more labelled rows")).to_be_visible()
    expect(visitor.page.get_by_text(f"can promise up to {percent(reachable)}")).to_be_visible()
    expect(visitor.rows("Calls").first).to_contain_text("cell0")

    visitor.page.get_by_role("button", name="which accepts").click()
    expect(visitor.slider).to_have_value(str(math.floor(reachable * 100)))
    assert int(visitor.figure("Accepted calls").inner_text()) > 0


def test_the_table_sorts_searches_filters_and_pages(visitor, site):
    rows, _ = served(site)
    visitor.classify(BATCH)

    def shown():
        return [row[0] for row in visitor.cells("Calls")]

    visitor.button("Next").click()
    assert shown() == [row["id"] for row in rows[25:50]]
    visitor.button("Id").click()
    visitor.button("Id").click()
    assert shown()[:2] == ["cell119", "cell118"]
    visitor.button("Confidence").click()
    visitor.button("Confidence").click()
    by_confidence = sorted(rows, key=lambda row: float(row["confidence"]))
    assert shown() == [row["id"] for row in by_confidence[:25]]

    doubtful = next(row["predicted_class"] for row in rows if row["reason"])
    visitor.button(doubtful).click()
    visitor.field("combobox", "Rows to show").select_option("Withheld")
    withheld = [r["id"] for r in by_confidence if r["predicted_class"] == doubtful and r["reason"]]
    assert shown() == withheld[:25]
    visitor.page.get_by_role("button", name="Show every class").click()
    visitor.field("combobox", "Rows to show").select_option("All rows")
    visitor.field("searchbox", "Search").fill(" CELL11")
    assert set(shown()) == {"cell11", *(f"cell11{digit}" for digit in range(10))}
    visitor.field("searchbox", "Search").fill("no such cell")
    assert shown() == ["No row matches."]


def test_a_row_opens_to_its_members_and_the_reason_it_was_withheld(visitor, site):
    # Halfway between two cells of different types, a call is doubtful.
    cells = np.loadtxt(BATCH.splitlines()[1:21], delimiter=",", converters={0: len})[:, 1:]
    between = (cells[1:] + cells[:-1]) / 2
    mixed = "".join(f"mix{n:02},{','.join(map(str, row))}\n" for n, row in enumerate(between))
    content = BATCH + mixed.encode() + b"blank" + b"," * len(tables.FEATURES) + b"\n"
    rows, _ = served(site, content)
    row = next(row for row in rows if row["reason"] == "below_precision")
    visitor.classify(content)
    dialog = visitor.page.get_by_role("dialog")
    visitor.field("searchbox", "Search").fill(row["id"])
    visitor.button(row["id"]).click()
    level = percent(float(row["precision_level"]))
    expect(dialog).to_contain_text(f"a precision of {level}, and you asked for 90%")
    assert visitor.cells("Members") == [
        [words + name, row[f"class_{name}"], "", f"{float(row[f'pin_{name}']):.3f}"]
        for name, words in {"cb": "Concept vectors", "nb": "Naive Bayes"}.items()
    ]
    visitor.button("Close").click()
    visitor.field("searchbox", "Search").fill("blank")
    visitor.button("blank").click()
    expect(dialog).to_contain_text("Withheld. Its values are all missing")


def test_the_download_is_the_batch_at_the_slider_s_precision(visitor, site):
    visitor.classify(BATCH)
    visitor.slider.fill("85")
    visitor.field("switch", "Within every class").check()
    visitor.field("checkbox", "Download accepted only").check()
    download = visitor.download()
    options = {"precision": 0.85, "per_class": True, "accepted_only": True}
    job = site.api.submit("/v1/models/cells/batches", BATCH, **options)
    assert download.path().read_bytes() == site.api.result(job)
    assert download.suggested_filename == "cells-calls-85-per-class.csv"


def test_calls_can_be_checked_against_true_classes(visitor, site):
    ids, classes, _ = tables.draw(120)
    truth = dict(zip(ids, classes, strict=True))
    accepted = [row for row in served(site)[0] if row["accepted"] == "true"]
    right = sum(truth[row["id"]] == row["predicted_class"] for row in accepted)
    site.add_model("checked-on-page")
    visitor.classify(BATCH, "checked-on-page")
    sheet = "id,label\n" + "".join(f"{name},{label}\n" for name, label in truth.items())
    visitor.choose("True classes", sheet.encode())
    verdict = visitor.page.get_by_text(f"{right} of {len(accepted)} accepted calls were right")
    for _ in range(2):
        visitor.button("Check the accepted calls").click()
        expect(verdict).to_be_visible()
    (record,) = site.api.get("/v1/models/checked-on-page/feedback").json()["delivered"]
    assert record["checked"] == len(accepted)
    visitor.slider.fill("70")
    expect(verdict).to_be_hidden()


def test_a_refusal_points_to_the_field_that_mends_it(visitor):
    _, _, values = tables.draw(40, seed=1)
    lines = [",".join([f"c{at}", *map(str, row * 1000)]) for at, row in enumerate(values)]
    visitor.classify("\n".join([",".join(["id", *tables.FEATURES]), *lines]).encode())
    expect(visitor.alert).not_to_contain_text("--")
    visitor.alert.get_by_role("button", name="Allow another scale").click()
    expect(visitor.field("checkbox", "Allow another scale")).to_be_focused()
    visitor.page.keyboard.press("Space")
    expect(visitor.tile("Accepted calls")).to_contain_text("of 40 rows")
    expect(visitor.alert).to_have_count(0)
    visitor.choose("Data to classify", BATCH)
    expect(visitor.field("checkbox", "Allow another scale")).not_to_be_checked()


def test_one_dropped_file_is_taken_and_several_are_refused(visitor):
    visitor.open("classify/cells")
    expect(visitor.field("combobox", "Model")).to_have_value("cells@1")
    visitor.drop("Data to classify", {"matrix.mtx": b"1", "barcodes.tsv": b"1"})
    expect(visitor.alert).to_contain_text("three files in a zip")
    visitor.drop("Data to classify", {"cells.csv": BATCH})
    expect(visitor.tile("Accepted calls")).to_contain_text("of 120 rows")


def test_a_broken_connection_is_named_and_can_be_tried_again(visitor):
    visitor.page.route("**/sweeps", lambda route: route.abort(), times=1)
    visitor.classify(BATCH)
    expect(visitor.alert).to_contain_text("The server did not answer")
    visitor.button("Try again").click()
    expect(visitor.slider).to_be_visible()


def test_a_file_too_long_to_explore_can_still_be_downloaded(visitor, site):
    def too_long(route):
        job = {"status": "failed", "finished_at": "now", "code": "too_many_to_explore"}
        route.fulfill(json=job | {"error": "Too many rows."})

    visitor.page.route("**/v1/jobs/*", too_long, times=1)
    visitor.classify(BATCH)
    visitor.field("combobox", "Precision").select_option("80%")
    job = site.api.submit("/v1/models/cells/batches", BATCH, precision=0.8)
    assert visitor.download().path().read_bytes() == site.api.result(job)


def test_a_hundred_thousand_rows_put_one_page_in_the_document(visitor):
    visitor.classify(tables.table(100_000, seed=2))
    expect(visitor.tile("Accepted calls")).to_contain_text("of 100,000 rows")
    visitor.button("Id").click()
    visitor.slider.fill("75")
    visitor.button("Last").click()
    assert visitor.cells("Calls")[-1][0] == "cell99999"
    assert visitor.page.locator("*").count() < 1000


def test_the_keyboard_alone_does_everything(visitor):
    keyboard = visitor.page.keyboard
    visitor.open("classify/cells")
    expect(visitor.field("combobox", "Model")).to_have_value("cells@1")
    with visitor.page.expect_file_chooser() as chooser:
        visitor.tab_to(visitor.page.get_by_label("Data to classify", exact=True))
        keyboard.press("Space")
    chooser.value.set_files({"name": "cells.csv", "mimeType": "text/csv", "buffer": BATCH})
    visitor.tab_to(visitor.slider)
    keyboard.press("ArrowLeft")
    expect(visitor.slider).to_have_attribute("aria-valuetext", "89%")
    visitor.tab_to(visitor.button("Download"))
    with visitor.page.expect_download():
        keyboard.press("Enter")
    visitor.tab_to(visitor.button("Id"))
    keyboard.press("Enter")
    visitor.tab_to(visitor.button("cell1"))
    keyboard.press("Enter")
    expect(visitor.page.get_by_role("dialog", name="cell1")).to_be_visible()
    keyboard.press("Escape")
    expect(visitor.button("cell1")).to_be_focused()


@pytest.mark.parametrize("width", [768, 1024, 1366])
def test_no_view_is_wider_than_a_tablet_or_a_laptop(visitor, site, width):
    for _ in range(2):
        site.add_model("wide")
    visitor.page.set_viewport_size({"width": width, "height": 900})
    overflow = """[document.documentElement, ...document.querySelectorAll(".card, .scrolls")]
        .filter(box => box.scrollWidth > box.clientWidth + 1).map(box => box.className)"""
    visitor.classify(BATCH.replace(b"cell0,", b"x" * 300 + b","))
    assert visitor.page.evaluate(overflow) == []
    for address, table in {"models": "Models", "models/wide": "Highest precision"}.items():
        visitor.open(address)
        visitor.rows(table).first.wait_for()
        assert visitor.page.evaluate(overflow) == []
    visitor.open("train")
    visitor.choose("Expression matrix", tables.table(30, labelled=True))
    visitor.rows("Classes").first.wait_for()
    assert visitor.page.evaluate(overflow) == []
