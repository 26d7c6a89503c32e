"""Predict from a DataFrame, an AnnData or a path, into a DataFrame."""

import os
from pathlib import Path
from typing import Any

import pandas as pd

from pincom.datasets.files import InputFiles
from pincom.datasets.formats.frames import read_frame
from pincom.datasets.matrix import Source
from pincom.datasets.roles import Request
from pincom.datasets.writers import to_frame
from pincom.errors import InputError
from pincom.prediction.batch import stream_calls
from pincom.prediction.ledger import Ledger
from pincom.prediction.predictor import Predictor
from pincom.prediction.query import request_for
from pincom.schemas.options import BatchOptions


def predict_frame(
    predictor: Predictor, data: Any, options: BatchOptions | None = None, id_map: Path | None = None
) -> pd.DataFrame:
    """The table that the command line writes. Its `attrs` hold the `summary` and `warnings`."""
    options = options or BatchOptions()
    if isinstance(data, str | os.PathLike):
        files, source = InputFiles(Path(data), id_map=id_map), None
    else:
        # Data in memory has no path; the working directory stands in, under the data's name.
        files = InputFiles(Path(), id_map=id_map, names={Path(): type(data).__name__})
        with files.reading(files.table):
            source = _open(data, request_for(predictor, options))
    ledger = Ledger(predictor, options)
    blocks = stream_calls(ledger, files, options, source=source)
    frame = to_frame(block.columns(options.accepted_only) for block in blocks)
    frame.attrs = {"summary": ledger.summary().model_dump(), "warnings": ledger.warnings()}
    return frame


def _open(data: Any, request: Request) -> Source:
    if isinstance(data, pd.DataFrame):
        return read_frame(data, request)
    if not hasattr(data, "obs"):
        raise InputError(
            "Features are matched by name, so give a DataFrame, an AnnData or the path of a file.",
            "unknown_format",
        )
    from pincom.datasets.formats.h5ad import read_anndata

    return read_anndata(data, request)
