import gzip
import io

import pandas as pd
import pytest

from tests.harness import tables

BATCHES, TRAININGS = "/v1/models/cells/batches", "/v1/models/screened/trainings"
SMALL = tables.table(20)


def frame(content):
    return pd.read_csv(io.BytesIO(content), index_col="id")


def workbook(content):
    file = io.BytesIO()
    frame(content).to_excel(file, engine="xlsxwriter")
    return file.getvalue()


FAULTS = {
    "empty": (BATCHES, lambda: b"", "empty"),
    "no rows": (BATCHES, lambda: SMALL.partition(b"\n")[0], "row"),
    "other features": (BATCHES, lambda: SMALL.replace(b"GENE", b"ENSG"), "ENSG0"),
    "text": (BATCHES, lambda: gzip.compress(SMALL.replace(b"cell19,", b"cell19,high")), "high"),
    "repeated id": (BATCHES, lambda: SMALL.replace(b"cell19,", b"cell18,"), "cell18"),
    "other scale": (BATCHES, lambda: (10 ** frame(SMALL)).to_csv().encode(), "scale"),
    "workbook": (BATCHES, lambda: workbook(SMALL.replace(b"GENE", b"ENSG")), "ENSG0"),
    "start of a large file": (
        BATCHES,
        lambda: tables.large_table().replace(b"c0-3,", b"c0-3,high", 1),
        "high",
    ),
    "no labels": (TRAININGS, lambda: SMALL, "label"),
    "empty training": (TRAININGS, lambda: b"", "empty"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_that_shows_quickly_gets_422_and_leaves_nothing(site, fault):
    path, content, cause = FAULTS[fault]
    stored = set(site.registry.store.names("jobs"))
    refusal = site.api.upload(path, content())
    assert refusal.status_code == 422
    assert cause in refusal.json()["detail"]
    assert set(site.registry.store.names("jobs")) <= stored


def test_sound_files_in_other_shapes_pass(site):
    expected = site.api.result(site.api.submit(BATCHES, SMALL))
    for content in (workbook(SMALL), frame(SMALL).T.to_csv().encode()):
        assert site.api.result(site.api.submit(BATCHES, content)) == expected
