"""From files to a model on the page."""

from playwright.sync_api import expect

from tests.harness import tables


def genes_in_rows(samples=60):
    ids, classes, values = tables.draw(samples)
    lines = [["gene", *ids], *zip(tables.FEATURES, *values.astype(str), strict=True)]
    sheet = [["sample", "lineage", "site"]]
    sheet += [[name, classes[at], f"site{at % 2}"] for at, name in enumerate(ids)]
    return ["".join("\t".join(line) + "\n" for line in part).encode() for part in (lines, sheet)]


def train(visitor, name, members=tables.QUICK["members"]):
    visitor.field("textbox", "Model name").fill(name)
    visitor.page.get_by_text("Method options").click()
    visitor.field("textbox", "Members").fill(members)
    visitor.button("Train").click()


def test_files_are_understood_corrected_trained_on_and_reported(visitor, site):
    matrix, sheet = genes_in_rows()
    visitor.open("train")
    visitor.drop("Expression matrix", {"matrix.tsv": matrix})
    expect(visitor.figure("Rows")).to_have_text("8")
    expect(visitor.figure("Columns")).to_have_text("60")
    expect(visitor.button("Train")).to_be_disabled()

    visitor.drop("Labels", {"sheet.tsv": sheet})
    visitor.field("button", "site 2 classes").click()
    expect(visitor.figure("Classes")).to_have_text("2")
    visitor.field("combobox", "Classes are in").select_option("lineage")
    expect(visitor.figure("Classes")).to_have_text("3")
    expect(visitor.tile("To classify")).to_contain_text("60the file\u2019s columns")
    assert sorted(visitor.cells("Classes")) == [[name, "", "20"] for name in tables.CLASSES]

    train(visitor, "lineages")
    expect(visitor.page.get_by_role("progressbar")).to_be_in_viewport()
    expect(visitor.page.get_by_text("Version 1 of lineages is trained")).to_be_visible()
    model = site.api.get("/v1/models/lineages").json()
    assert (model["classes"], model["members"]) == (list(tables.CLASSES), ["cb", "nb"])

    visitor.link("Read the report").click()
    report = visitor.page.frame_locator("iframe")
    expect(report.get_by_role("heading", level=1)).to_contain_text("lineages")
    # Looked at from outside, as the frame's sandbox would report a test's script too.
    drawn = """async ({contentDocument: report}) => {
        await report.images[0].decode();
        return [report.images[0].naturalWidth, report.styleSheets.length];
    }"""
    assert all(visitor.page.locator("iframe").evaluate(drawn))
    with visitor.page.expect_download() as table:
        report.locator("a[download]").first.press("Enter")
    assert table.value.path().read_bytes()
    page = site.api.get("/v1/models/lineages/report").content
    assert visitor.download().path().read_bytes() == page


def test_the_user_settles_an_orientation_that_the_labels_leave_open(visitor):
    names = [f"s{at}" for at in range(12)]
    _, _, values = tables.draw(18)
    lines = [["id", *names], *zip(names, *values.reshape(12, 12).astype(str), strict=True)]
    visitor.open("train")
    visitor.choose("Expression matrix", "\n".join(map(",".join, lines)).encode())
    sheet = "id,label\n" + "".join(f"{name},{'AB'[at % 2]}\n" for at, name in enumerate(names))
    visitor.choose("Labels", sheet.encode())
    visitor.page.get_by_role("button", name="s columns").click()
    orientation = visitor.field("combobox", "Classify the file")
    expect(orientation).to_be_focused()
    orientation.select_option("columns")
    expect(visitor.tile("To classify")).to_contain_text("columns")
    orientation.select_option("rows")
    expect(visitor.tile("To classify")).to_contain_text("rows")


def test_gene_sets_can_be_chosen_as_classes(visitor):
    sets = [
        [name, "", *(f"cell{row}" for row in range(at, 30, 3))] for at, name in enumerate("ABC")
    ]
    visitor.open("train")
    visitor.choose("Expression matrix", tables.table(30))
    visitor.choose("Labels", "\n".join(map("\t".join, sets)).encode(), "sets.gmt")
    expect(visitor.figure("Classes")).to_have_text("3")
    visitor.page.get_by_text("Choose gene sets").click()
    expect(visitor.field("combobox", "Gene Ontology")).to_have_count(0)
    for name in "AC":
        visitor.field("searchbox", "Only these gene sets").fill(name.lower())
        visitor.field("group", "Choices").get_by_role("checkbox").check()
    expect(visitor.tile("Classes")).to_contain_text("10 unlabelled")
    assert sorted(row[0] for row in visitor.cells("Classes")) == ["A", "C"]
    for name in "AC":
        visitor.button(f"Leave out {name}").click()
    expect(visitor.figure("Classes")).to_have_text("3")


def test_errors_appear_in_the_step_that_caused_them(visitor):
    table = tables.table(60, labelled=True)
    steps = visitor.page.locator(".train > .card")
    visitor.open("train")
    visitor.choose("Expression matrix", table + b"short,B,1\n", "ragged.csv")
    expect(steps.nth(1).get_by_role("alert")).to_contain_text("ragged.csv")
    visitor.choose("Expression matrix", table)
    train(visitor, "never", members="oracle")
    expect(steps.nth(2).get_by_role("alert")).to_contain_text("oracle")
    expect(visitor.alert).to_have_count(1)
    expect(visitor.button("Train")).to_be_enabled()


def test_training_outlasts_a_reload_and_can_be_cancelled(visit, sqlite_deployment):
    # With no worker the job stays queued, however slow the test is.
    server = sqlite_deployment.serve("--no-jobs")
    visitor = visit(server)
    visitor.open()
    visitor.link("Train a model").click()
    with sqlite_deployment.work():
        visitor.choose("Expression matrix", tables.table(30, labelled=True))
        expect(visitor.button("Train")).to_be_enabled()
    train(visitor, "patient")
    expect(visitor.page.get_by_text("Waiting for a free worker")).to_be_visible()
    visitor.page.reload()
    with visitor.page.expect_response("**/cancel") as cancelled:
        visitor.button("Cancel").click()
    job = cancelled.value.json()
    assert (job["kind"], job["status"]) == ("training", "cancelled")
