"""Turn what a user holds in Python into files that the server reads."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from pincom.errors import InputError
from pincom.schemas.models import check_name

# Parquet costs time by the column and CSV by the value, so CSV is the faster under this height.
_PARQUET_ROWS = 1000


def matrix_file(data: Any, folder: Path) -> Path:
    """A path as it is; a DataFrame, an AnnData or a 10x folder written into `folder`."""
    if isinstance(data, str | os.PathLike):
        path = existing(data)
        if not path.is_dir():
            return path
        if not any(path.glob("*matrix.mtx*")):
            raise InputError(f"{path} is a folder with no 10x matrix. Give a file.", "no_such_file")
        return Path(shutil.make_archive(str(folder / path.resolve().name), "zip", path))
    if isinstance(data, pd.DataFrame):
        return _write_frame(data, folder / "DataFrame")
    if hasattr(data, "write_h5ad"):
        # The conversion would change the caller's object.
        data.write_h5ad(folder / "AnnData", convert_strings_to_categoricals=False)
        return folder / "AnnData"
    raise InputError(
        "Features are matched by name, so give a DataFrame, an AnnData or the path of a file, "
        f"not {type(data).__name__}.",
        "unknown_format",
    )


def labelled_files(data: Any, labels: Any, folder: Path) -> dict[str, Path]:
    """The form fields `file` and, where the matrix does not hold them, `labels`."""
    if labels is not None and not isinstance(labels, str | os.PathLike):
        labels = _label_sheet(labels, data)
        if isinstance(data, pd.DataFrame) and _merely_counts(data.index):
            data, labels = _join_unnamed_rows(data, labels)
    files = {"file": matrix_file(data, folder)}
    if labels is not None:
        files["labels"] = label_file(labels, folder)
    return files


def gene_files(folder: Path, hierarchy: Any, network: Any, sources: Any) -> dict[str, Path]:
    """The form fields of what only a model with many classes a row takes."""
    files = {}
    for role, links in {"hierarchy": hierarchy, "network": network}.items():
        if isinstance(links, str | os.PathLike):
            files[role] = existing(links)
        elif links is not None:
            frame = pd.DataFrame(links)
            frame.to_csv(folder / role, index=False, header=not _merely_counts(frame.columns))
            files[role] = folder / role
    for number, (name, table) in enumerate((sources or {}).items()):
        (own := folder / f"source{number}").mkdir()
        files[f"source={check_name(name)}"] = matrix_file(table, own)
    return files


def label_file(labels: Any, folder: Path) -> Path:
    """A path as it is; a Series, dict or DataFrame of labels by id written into `folder`."""
    if isinstance(labels, str | os.PathLike):
        return existing(labels, "Check the path, or name a column of the data with label_column=.")
    sheet = _label_sheet(labels, None)
    has_ids = not _merely_counts(sheet.index)
    # Converted, so that class 1 is not written as 1.0 because another row has no label.
    sheet.convert_dtypes().to_csv(folder / "labels", index=has_ids)
    return folder / "labels"


def labels_by_id(labels: Any, ids: pd.Series[str]) -> Any:
    """Refuse pandas' row numbers as ids: they count from 0, and the server's from 1."""
    one_column = isinstance(labels, pd.Series | pd.DataFrame) and labels.size == len(labels)
    if not one_column or labels.index.name is not None or labels.index.dtype.kind not in "iu":
        return labels
    if set(labels.index.map(str)) != set(ids):
        raise InputError(
            "The labels' index holds row numbers. For labels in the order of the calls, give "
            'labels.set_axis(calls["id"]); if the numbers are ids, give labels.rename_axis("id").',
            "no_ids_in_common",
        )
    return labels.rename_axis("id")


def existing(name: str | os.PathLike[str], remedy: str = "Check the path.") -> Path:
    path = Path(name).expanduser()
    if not path.exists():
        raise InputError(f"There is no file {path}. {remedy}", "no_such_file")
    return path


def _label_sheet(labels: Any, data: Any) -> pd.DataFrame:
    if isinstance(labels, pd.DataFrame):
        return labels
    if isinstance(labels, pd.Series | Mapping):
        return pd.Series(labels).to_frame("label")
    rows = data.index if isinstance(data, pd.DataFrame) else getattr(data, "obs_names", None)
    if rows is None or len(rows) != len(labels):
        raise InputError(
            "A list of labels needs a DataFrame or an AnnData with as many rows. Otherwise give "
            "a Series or a dict, by id.",
            "wrong_count",
        )
    return pd.DataFrame({"label": list(labels)}, rows)


def _join_unnamed_rows(
    data: pd.DataFrame, sheet: pd.DataFrame
) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    """The server numbers such rows from 1 and pandas from 0, so a join by id would be off by 1."""
    if "id" in sheet or sheet.index.dtype.kind not in "iu":
        return data, sheet
    if not sheet.index.sort_values().equals(data.index.sort_values()):
        raise InputError(
            "The matrix and the labels have different row numbers for an index. Give both the "
            "same index, or an `id` column.",
            "no_ids_in_common",
        )
    return data.drop(columns=sheet.columns, errors="ignore").join(sheet), None


def _write_frame(frame: pd.DataFrame, file: Path) -> Path:
    frame = frame.rename(columns=str)
    has_id_column = any(name.strip().lower() == "id" for name in frame.columns)
    index_is_ids = not (has_id_column or _merely_counts(frame.index))
    frame.index = pd.Index(frame.index.map(str), name="id")
    # Parquet cannot hold repeated names, which the server can merge or explain.
    if len(frame) < _PARQUET_ROWS or frame.columns.has_duplicates:
        frame.to_csv(file, index=index_is_ids)
        return file
    # Nor does it take sparse columns, or those of mixed types.
    plain = {
        name: dtype.subtype if isinstance(dtype, pd.SparseDtype) else "string"
        for name, dtype in frame.dtypes.items()
        if isinstance(dtype, pd.SparseDtype) or pd.api.types.is_object_dtype(dtype)
    }
    frame = frame.astype(plain) if plain else frame
    frame.to_parquet(file, index=index_is_ids, use_dictionary=False)
    return file


def _merely_counts(index: pd.Index[Any]) -> bool:
    return index.name is None and isinstance(index, pd.RangeIndex)
