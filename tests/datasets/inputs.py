"""Small files, and the ways of reading them, that the tests of reading and predicting share."""

import itertools
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pytest

from pincom.datasets.files import InputFiles
from pincom.datasets.labelled import read_labelled
from pincom.datasets.reading import open_matrix
from pincom.datasets.roles import Request
from pincom.errors import InputError
from pincom.schemas.options import BatchOptions, LabelOptions

GENES = ["CD3D", "HLA-A", "SEPT2", "MARCH1", "ENSG00000123374", "7SK"] + [
    f"G{n}" for n in range(10)
]
QUICK = {"members": ["lda", "cb"], "folds": 3, "repeats": 1}

_numbers = itertools.count()


def write(folder, content, name=None):
    path = folder / (name or f"file{next(_numbers)}")
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def read(path, **options):
    """The source and its whole matrix."""
    with InputFiles(path).reading(path):
        source = open_matrix(path, Request.of(LabelOptions(**options)))
        return source, source.read()


def contents(matrix):
    """Ids of both sides and the values, with None for missing ones."""
    values = matrix.values if isinstance(matrix.values, np.ndarray) else matrix.values.toarray()
    return matrix.rows.ids, matrix.columns.ids, np.where(np.isnan(values), None, values).tolist()


def labelled(folder, table, labels=None, id_map=None, **options):
    paths = [
        text if not isinstance(text, str) else write(folder, text)
        for text in (table, labels, id_map)
    ]
    return read_labelled(InputFiles(*paths), LabelOptions(**options))


@contextmanager
def refused(code, *words):
    with pytest.raises(InputError) as caught:
        yield
    assert caught.value.code == code, caught.value
    for word in words:
        assert word in str(caught.value)


def cells(rows, seed=0):
    """Log-like values of three classes that lie well apart, and the classes."""
    classes = np.arange(rows) % 3
    centres = 5 + 3.0 * (np.arange(len(GENES)) % 3 == np.arange(3)[:, None])
    values = centres[classes] + np.random.default_rng(seed).normal(size=(rows, len(GENES)))
    index = pd.Index([f"c{row}" for row in range(rows)], name="id")
    return pd.DataFrame(values.round(3), index, GENES), np.array(["B", "NK", "T"])[classes]


@cache
def predictor():
    """A quick model of `cells`."""
    from pincom import PINComClassifier
    from pincom.workflows.predict import Predictor

    return Predictor(PINComClassifier(**QUICK).fit(*cells(150)).scorer_)


def predict_frame(model, data, options=None, id_map=None):
    """The calls on a file, or on a DataFrame or an AnnData as the client would send it."""
    from pincom.client.uploads import matrix_file
    from pincom.datasets.writers import to_frame

    with TemporaryDirectory() as folder:
        files = InputFiles(matrix_file(data, Path(folder)), id_map=id_map)
        prediction = model.of_file(files, options or BatchOptions())
        frame = to_frame(table.asked_for().columns() for table in prediction.tables())
    frame.attrs = {"summary": prediction.summary().model_dump(), "warnings": prediction.warnings()}
    return frame
