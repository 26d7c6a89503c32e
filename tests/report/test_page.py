import csv
import io
from html.parser import HTMLParser
from urllib.parse import unquote
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg

from pincom import plot_curves
from pincom.enrichment.overlaps import enrich
from pincom.errors import InputError
from pincom.evaluation.model import evaluate_model
from pincom.evaluation.predictions import from_training
from pincom.library.plots import FIGURES
from pincom.report.page import render_report
from pincom.report.table import COUNT, Table
from tests.blobs import blobs, quick

NAMES = ["<script>alert(1)</script>", '=HYPERLINK("x")', "_$\\bad$ \x07 細胞"]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)
        self.downloads = {
            link["download"]: unquote(link["href"].partition(",")[2])
            for _, link in self.tags
            if "download" in link
        }

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="module")
def model():
    x, y = blobs(100, separation=0.8)
    labels = np.array([*(NAMES[k] for k in y[:90]), *[None] * 10], dtype=object)
    return quick().fit(x, labels)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("export")


@pytest.fixture(scope="module")
def page(model, folder):
    scorer, card, x = model.scorer_, model.card_, blobs(100, separation=0.8)[0]
    found = from_training(scorer, card, model.held_out_)
    evaluation = evaluate_model(scorer, card, found, x, {"seed": 0})
    return Page(render_report("<img src=x>", evaluation, export=folder))


def test_the_page_needs_nothing_else_and_runs_nothing(page):
    assert not {"script", "link", "iframe", "object"} & {tag for tag, _ in page.tags}
    targets = [
        value for _, found in page.tags for n, value in found.items() if n in ("src", "href")
    ]
    assert all(target.startswith(("data:", "#section", "#methods")) for target in targets)
    assert NAMES[0] in page.text
    assert "<img src=x>" in page.text


def test_every_figure_and_table_says_what_it_rests_on(page):
    tags = [tag for tag, _ in page.tags]
    assert tags.count("img") == 10
    assert page.text.count("Rests on") == tags.count("figure")
    for words in ("5 folds x 1", "90 labelled rows", "seed = 0", "scikit-learn"):
        assert words in page.text


def test_figures_are_valid_svg_with_the_names_as_text(page):
    drawn = {
        name: "".join(ElementTree.fromstring(text.encode()).itertext())
        for name, text in page.downloads.items()
        if name.endswith(".svg")
    }
    assert len(drawn) == 10
    assert NAMES[0] in drawn["confusion.svg"]
    assert "_$\\bad$" in drawn["confusion.svg"]


def test_tables_are_csv_with_plain_numbers_and_no_formulas(page, model):
    methods = list(csv.DictReader(io.StringIO(page.downloads["recall_at_precision.csv"])))
    assert [row["method"] for row in methods][:4] == ["PINCom", "lda", "knn", "Vote"]
    assert float(methods[0]["right"]) == pytest.approx(model.card_.accuracy)
    classes = [row[0] for row in csv.reader(io.StringIO(page.downloads["classes.csv"]))]
    assert f"'{NAMES[1]}" in classes


def test_the_export_holds_what_the_page_offers(page, folder):
    assert {file.name for file in folder.iterdir()} == set(page.downloads)
    assert (folder / "classes.csv").read_text(encoding="utf-8") == page.downloads["classes.csv"]


@pytest.mark.parametrize("kind", FIGURES)
def test_each_figure_shows_in_a_notebook(model, kind):
    assert "<text" in plot_curves(model, kind)._repr_svg_()


def test_the_notebook_curve_starts_at_the_models_accuracy(model):
    line = plot_curves(model).axes[0].lines[0]
    assert line.get_ydata()[0] == pytest.approx(model.card_.accuracy, abs=1e-5)
    with pytest.raises(InputError, match="by_class"):
        plot_curves(model, "roc")


@pytest.mark.filterwarnings("ignore:Glyph")
@pytest.mark.parametrize("kind", FIGURES)
def test_no_text_falls_outside_its_figure(model, kind):
    figure = plot_curves(model, kind)
    drawn = figure.get_tightbbox(FigureCanvasAgg(figure).get_renderer())
    assert figure.bbox_inches.count_contains(drawn.corners()) == 4


def test_counts_that_are_averages_are_shown_whole():
    table = Table("t", "Calls", {"accepted": COUNT}, [[535.0], [0.5], [0.0], [None]])
    assert table.cells() == [["535"], ["<1"], ["0"], ["-"]]
    assert table.csv().split()[2] == "0.5"


def test_sets_that_may_be_chance_are_left_to_the_download():
    genes = [f"g{number}" for number in range(100)]
    sets = {"Translation": genes[:10], "Bystander": genes[9:60]}
    page = Page(render_report("sets", enrichment=enrich({"c": genes[:10]}, genes, sets)))
    assert "Translation" in page.text
    assert "Bystander" not in page.text
    assert "Bystander" in page.downloads["enrichment.csv"]
