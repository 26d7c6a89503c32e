import csv

import pytest

from pincom.datasets.files import InputFiles
from pincom.errors import LimitError
from pincom.schemas.options import BatchOptions
from pincom.schemas.predictions import Sweep
from pincom.workflows import sweep as sweeping
from pincom.workflows.predict import Predictor, predict_file
from tests.harness import tables


@pytest.fixture
def files(tmp_path):
    file = tmp_path / "cells.csv"
    file.write_bytes(tables.table(200, seed=3) + b"blank,,,,,,,,\nfar,9,1,1,9,1,9,1,9\n")
    return InputFiles(file)


def swept(files, **options):
    file = files.table.with_name("sweep.json")
    sweeping.sweep_file(Predictor(tables.trained().scorer), files, BatchOptions(**options), file)
    return Sweep.model_validate_json(file.read_bytes())


@pytest.mark.parametrize("per_class", [False, True])
def test_every_stop_is_what_a_batch_at_that_precision_gives(files, tmp_path, per_class):
    sweep, predictor = swept(files), Predictor(tables.trained().scorer)
    promise = sweep.per_class if per_class else sweep.overall
    assert [stop.precision for stop in promise.stops] == [n / 100 for n in range(50, 100)]
    for stop in promise.stops:
        options = BatchOptions(precision=stop.precision, per_class=per_class)
        batch = predict_file(predictor, files, options, tmp_path / "calls.csv")
        assert stop.summary == batch.summary()
        assert sweep.warnings + stop.warnings == batch.warnings()
        rows = csv.DictReader((tmp_path / "calls.csv").read_text().splitlines())
        reasons = zip(promise.precision_level, sweep.reason, strict=True)
        assert [row["reason"] for row in rows] == [
            "" if level >= stop.precision else reason for level, reason in reasons
        ]


def test_a_row_without_values_has_nulls(files):
    sweep = swept(files)
    row = sweep.id.index("blank")
    cells = (sweep.predicted_class, sweep.confidence, sweep.members["nb"].pin)
    assert [column[row] for column in cells] == [None] * 3


def test_options_that_choose_calls_have_no_effect(files):
    assert swept(files, precision=0.999, accepted_only=True, min_pin=0.5) == swept(files)


def test_too_many_rows_are_refused(files, monkeypatch):
    monkeypatch.setattr(sweeping, "MAX_ROWS", 201)
    with pytest.raises(LimitError, match="more than 201 rows"):
        swept(files)


def test_members_come_with_their_titles(files):
    assert swept(files).members["nb"].title == "Naive Bayes"
