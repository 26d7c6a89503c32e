"""Prediction from Python and from the command line."""

import json
import os
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from benchmarks.processes import PINCOM
from benchmarks.speed.bench import MODEL, Bench, Result, require_agreement
from benchmarks.speed.peers.timing import median_seconds
from pincom.acceptance.calls import accept
from pincom.arrays import Floats
from pincom.schemas.method import CallOptions

_ENGINES = {"sklearn": "scikit-learn", "onnx": "ONNX Runtime"}
# ONNX Runtime works in float32, which moves a few rows across a step of a PIN curve.
_LEAST_AGREEMENT = {"sklearn": 0.999, "onnx": 0.97}


def in_python(bench: Bench) -> Iterator[Result]:
    model, rows, options = bench.model, bench.rows, CallOptions()
    counts, theirs = (1, 100, 5798, bench.many_rows), {}
    for engine, name in _ENGINES.items():
        run = bench.run_peer(
            engine, "time_library.py", bench.folder, engine, os.cpu_count(), *counts
        )
        theirs[name] = json.loads(run.output)
        answers = np.load(bench.folder / f"answers-{engine}.npy")
        expected = model.predict_scores(rows[: len(answers)]).predicted
        require_agreement(name, expected, answers[:, 0], _LEAST_AGREEMENT[engine])

    def predict(part: Floats) -> None:
        accept(model.predict_scores(part), options)

    for count in counts:
        ours = median_seconds(partial(predict, rows[:count]))
        targets = {1: (300, 8), 100: (8, 8)}.get(count, (10, 10))
        for name, target in zip(theirs, targets, strict=True):
            work = f"Library, {count:,} row{'s' * (count > 1)}"
            yield Result(work, name, theirs[name][str(count)], ours, target=target)


def from_the_command_line(bench: Bench) -> Iterator[Result]:
    bench.model  # noqa: B018  (registers it)
    outputs = [bench.folder / f"{who}.csv" for who in ("ours", "theirs")]
    for count, target in ((10, 1), (5798, 2)):
        table = bench.csv(count)
        ours = partial(bench.run, PINCOM, "predict", MODEL, table, "-o", outputs[0])
        theirs = partial(
            bench.run_peer, "sklearn", "predict_table.py", bench.folder, table, outputs[1]
        )
        seconds = [median_seconds(work, 6) for work in (theirs, ours)]
        require_agreement("The script", *(pd.read_csv(path).predicted_class for path in outputs))
        work = f"`pincom predict`, {count:,} rows, whole process"
        yield Result(work, "joblib and pandas script", *seconds, target=target)
