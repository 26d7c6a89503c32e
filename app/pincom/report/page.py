"""One HTML file with no script and no outside link, and its figures and tables as files."""

import re
from contextlib import ExitStack
from importlib.resources import files
from pathlib import Path
from urllib.parse import quote

from jinja2 import Environment, StrictUndefined

from pincom.outputs import explained, writing
from pincom.report.sections import (
    Plate,
    Section,
    enrichment_section,
    evaluation_sections,
    study_sections,
)
from pincom.report.table import Table
from pincom.report.text import headline
from pincom.schemas.enrichment import Enrichment
from pincom.schemas.evaluation import Evaluation
from pincom.schemas.method_study import MethodStudy

_MOST_SHOWN_ROWS = 100


def render_report(
    title: str,
    evaluation: Evaluation | None = None,
    study: MethodStudy | None = None,
    enrichment: Enrichment | None = None,
    export: Path | None = None,
) -> str:
    """The page for whichever results are given. `export` is a folder for its SVG and CSV files."""
    sections = evaluation_sections(evaluation) if evaluation else []
    sections += study_sections(study) if study else []
    sections += [enrichment_section(enrichment)] if enrichment else []
    if export is not None:
        _export(sections, export)
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["data_url"] = _data_url
    environment.tests["plate"] = lambda part: isinstance(part, Plate)
    template = (files(__package__) / "page.html").read_text(encoding="utf-8")
    return environment.from_string(template).render(
        title=title,
        headline=headline(evaluation) if evaluation else "",
        evaluation=evaluation,
        sections=sections,
        most_rows=_MOST_SHOWN_ROWS,
    )


def _data_url(text: str, media_type: str) -> str:
    if media_type != "text/csv":
        text = re.sub(r"\s*\n\s*", " ", text)
    return f"data:{media_type};charset=utf-8,{quote(text, safe=' =:/,;()')}"


def _export(sections: list[Section], folder: Path) -> None:
    texts = {}
    for part in (part for section in sections for part in section.parts):
        if isinstance(part, Plate):
            texts[f"{part.name}.svg"] = part.svg
        table: Table | None = part.data if isinstance(part, Plate) else part
        if table is not None:
            texts[f"{table.name}.csv"] = table.csv()
    with explained(folder):
        folder.mkdir(parents=True, exist_ok=True)
    # No file is replaced until all are written, so a failure cannot mix two runs' figures.
    with ExitStack() as stack:
        for name, text in texts.items():
            stack.enter_context(writing(folder / name)).write_bytes(text.encode())
