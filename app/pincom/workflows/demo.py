"""The bundled demo: blood cells of ten types. Its credit and licence are in demo_data/."""

import csv
import io
from collections import Counter
from dataclasses import replace
from pathlib import Path

from pincom.datasets.files import InputFiles
from pincom.datasets.labelled import Dataset, read_labelled
from pincom.schemas.options import LabelOptions

DEMO_MODEL = "demo"

_TABLE = Path(__file__).parent / "demo_data" / "pbmc68k_reduced.csv.gz"
_HELD_OUT_EVERY = 7


def training_cells() -> Dataset:
    """The cells that the demo model learns from."""
    return _cells(held_out=False)


def held_out_cells() -> Dataset:
    """Every seventh cell of each type, with its label. The demo model never sees these."""
    return _cells(held_out=True)


def held_out_csv() -> bytes:
    """The held-out cells as a table to predict on, whose `label` column holds the answers."""
    cells = held_out_cells()
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["id", "label", *cells.features])
    for cell, label, values in zip(cells.ids, cells.labels, cells.values.tolist(), strict=True):
        writer.writerow([cell, label, *(f"{value:g}" for value in values)])
    return text.getvalue().encode()


def _cells(held_out: bool) -> Dataset:
    every = read_labelled(InputFiles(_TABLE), LabelOptions())
    seen: Counter[str] = Counter()
    rows = []
    for at, label in enumerate(every.labels):
        seen[label] += 1
        if (seen[label] % _HELD_OUT_EVERY == 0) == held_out:
            rows.append(at)
    return replace(
        every,
        values=every.values[rows],
        ids=[every.ids[at] for at in rows],
        labels=[every.labels[at] for at in rows],
    )
