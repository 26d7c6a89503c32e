"""Small made-up expression tables, and models trained on them."""

import tempfile
from functools import cache
from pathlib import Path

import numpy as np

CLASSES = ("B", "NK", "T")
FEATURES = tuple(f"GENE{number}" for number in range(8))
QUICK = {"members": "cb,nb", "folds": 3, "repeats": 1}
# Long enough to be caught running on any machine; every test that starts it also ends it.
ENDLESS = {"preset": "paper", "folds": 20, "repeats": 50}


def draw(rows, seed=0):
    """Ids, true classes and values. The classes overlap, so some calls are withheld."""
    classes = np.arange(rows) % len(CLASSES)
    centres = 5 + 2.2 * np.eye(len(CLASSES), len(FEATURES))
    values = centres[classes] + np.random.default_rng(seed).normal(size=(rows, len(FEATURES)))
    return [f"cell{row}" for row in range(rows)], [CLASSES[k] for k in classes], values.round(3)


def table(rows, seed=0, labelled=False, rename=None):
    lines = [["id", *(["label"] if labelled else []), *FEATURES]]
    for row_id, label, values in zip(*draw(rows, seed), strict=True):
        label = (rename or {}).get(label, label)
        lines.append([row_id, *([label] if labelled else []), *map(str, values)])
    return "".join(",".join(line) + "\n" for line in lines).encode()


def large_table():
    """400,000 rows in 23 MB: several blocks, and too large to be read while it is submitted."""
    header, _, rows = table(1000).partition(b"\n")
    return b"".join([header, b"\n", *(rows.replace(b"cell", b"c%d-" % n) for n in range(400))])


def request_body(rows=1, seed=1, **options):
    ids, _, values = draw(rows, seed)
    samples = [
        {"id": row_id, "values": dict(zip(FEATURES, row.tolist(), strict=True))}
        for row_id, row in zip(ids, values, strict=True)
    ]
    return {"samples": samples, **options}


def trained(swapped=False):
    """A version's content. The swapped one calls B what the other calls T, and the reverse."""
    return _trained(swapped)


@cache
def _trained(swapped):
    from pincom.datasets.files import InputFiles
    from pincom.schemas.options import TrainOptions
    from pincom.workflows.train import fit_files

    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "cells.csv")
        rename = {"B": "T", "T": "B"} if swapped else None
        file.write_bytes(table(300, labelled=True, rename=rename))
        return fit_files(InputFiles(file), TrainOptions(**QUICK))


def records(scorer, scores):
    """The default calls, as JSON would give them."""
    from pincom.acceptance.calls import accept
    from pincom.datasets.layout import CallTable
    from pincom.datasets.query import QueryBlock
    from pincom.schemas.method import CallOptions

    block, options = QueryBlock([""] * len(scores.guard), None), CallOptions()
    return CallTable(scorer, block, accept(scores, options), options).records()
