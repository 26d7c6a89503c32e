"""AnnData, in memory or in an h5ad file, which is read from disk block by block."""

import shutil
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd

from pincom.arrays import dense
from pincom.datasets import limits
from pincom.datasets.files import library_reading, missing_h5_package
from pincom.datasets.formats.frames import column_texts
from pincom.datasets.matrix import (
    Axis,
    Matrix,
    Source,
    as_floats,
    by_rows,
    check_finite,
    check_structure,
    fits_densely,
    row_blocks,
)
from pincom.datasets.roles import Request, find_name
from pincom.errors import InputError
from pincom.outputs import DeferredErrors
from pincom.schemas.method import MOST_CLASSES
from pincom.scoring.align import list_some

try:
    import anndata
    import h5py
except ImportError as error:
    raise missing_h5_package() from error

_PROBED_ROWS = 64
# For each layer, its values (which slice by rows) and the table of its genes.
_Layers = Mapping[str, tuple[Any, pd.DataFrame]]


def read_anndata(data: Any, request: Request) -> Source:
    """Open an AnnData object."""
    layers = {name: (values, data.var) for name, values in {"X": data.X, **data.layers}.items()}
    if data.raw is not None:
        layers["raw"] = (data.raw.X, data.raw.var)
    return _source(
        data.obs, {n: one for n, one in layers.items() if n and one[0] is not None}, request
    )


def read_h5ad(file: Any, request: Request) -> Source:
    """Read from an open h5ad file."""
    with _reading():
        if _is_old(file):
            return read_anndata(anndata.read_h5ad(file.filename), request)
        var = _table(file["var"])
        stored = {"X": file.get("X"), **file.get("layers", {})}
        layers = {name: (_on_disk(item), var) for name, item in stored.items() if item is not None}
        if isinstance(file.get("raw"), h5py.Group) and "X" in file["raw"]:
            layers["raw"] = (_on_disk(file["raw/X"]), _table(file["raw/var"]))
        return _source(_table(file["obs"]), layers, request)


def copy_with_columns(
    path: Path, destination: Path, calls: pd.DataFrame, id_column: str | None
) -> None:
    """Copy an h5ad file, adding the calls on its cells to `obs` as `pincom_*` columns."""
    with h5py.File(path) as file:
        old = _is_old(file)
    if old:
        with _reading():
            data = anndata.read_h5ad(path)
        with DeferredErrors(destination, "w+") as stored, h5py.File(stored, "w") as file:
            anndata.io.write_elem(file, "/", data)
    else:
        shutil.copyfile(path, destination)
    with (
        DeferredErrors(destination, "r+") as stored,
        h5py.File(stored, "r+") as file,
        anndata.settings.override(allow_write_nullable_strings=True),
    ):
        obs = _table(file["obs"])
        if calls.pop("id").tolist() != _axis(obs, id_column).ids:
            raise InputError(
                "The rows that were classified are not the cells in `obs`, as they were turned "
                "or merged. Choose another format than h5ad.",
                "bad_format",
            )
        for name, column in calls.items():
            typed = (
                column if column.dtype.kind in "fb" else column.astype(object).astype("category")
            )
            obs[f"pincom_{name}"] = typed.array
        anndata.io.write_elem(file, "obs", obs)


@contextmanager
def _reading() -> Iterator[None]:
    with library_reading("h5ad"), warnings.catch_warnings():
        # anndata remarks at length on how older releases of itself laid files out.
        warnings.simplefilter("ignore")
        yield


def _table(group: Any) -> pd.DataFrame:
    return cast(pd.DataFrame, anndata.io.read_elem(group))


def _is_old(file: Any) -> bool:
    return isinstance(file["obs"], h5py.Dataset) or "encoding-type" not in file.attrs


def _on_disk(item: Any) -> Any:
    return item if isinstance(item, h5py.Dataset) else anndata.io.sparse_dataset(item)


def _axis(frame: pd.DataFrame, id_column: str | None = None) -> Axis:
    annotations = {str(name): column_texts(column) for name, column in frame.items()}
    if id_column is None or (id_column == "id" and "id" not in annotations):
        return Axis(column_texts(frame.index), annotations)
    if (name := find_name(annotations, id_column)) is None:
        raise InputError(
            f"`obs` has no column {id_column!r} to take ids from. Name another with --id-column.",
            "no_such_column",
        )
    return Axis(annotations.pop(name), annotations)


def _source(obs: pd.DataFrame, layers: _Layers, request: Request) -> Source:
    layer, note = _choose_layer(layers, request)
    values, var = layers[layer]
    limits.check_shape(*values.shape)
    if values.shape != (len(obs), len(var)):
        raise InputError(
            f"The values in {layer} do not fit `obs` and `var`. Write the file again.",
            "damaged_file",
        )
    id_column = request.options.id_column
    named = request.text_names | {(id_column or "id").casefold()}
    # As text the other columns outweigh a block of values, and prediction has no use for them.
    kept = [
        name
        for name, column in obs.items()
        if str(name).casefold() in named or not (request.features or _is_measured(column))
    ]
    rows, columns = _axis(obs[kept], id_column), _axis(var)
    source = _over(values, rows, columns)
    return replace(source, notes=note, layer=layer, layers=tuple(layers))


def _over(values: Any, rows: Axis, columns: Axis) -> Source:
    layout = getattr(values, "format", "dense")

    def blocks() -> Iterator[Matrix]:
        with library_reading("h5ad"):
            sliced = _loaded(values) if layout == "csc" else values
            for block in row_blocks(sliced, _stored(values), rows, columns):
                check_structure(block.values)
                yield block

    def at_once() -> Matrix:
        with library_reading("h5ad"):
            matrix = Matrix(as_floats(_loaded(values)), rows, columns)
        check_finite(matrix)
        return matrix

    fits = layout != "dense" or fits_densely(*values.shape)
    return Source("AnnData", columns, blocks, at_once=at_once if fits else None)


def _is_measured(column: pd.Series[Any]) -> bool:
    """Whether a column holds too many fractions to be classes or groups."""
    fractions = column[column % 1 > 0] if column.dtype.kind == "f" else column[:0]
    return fractions.nunique() > MOST_CLASSES


def _stored(values: Any) -> int:
    return int(values.group["data"].size if hasattr(values, "group") else values.size)


def _loaded(values: Any) -> Any:
    """All of a layer, in memory."""
    if isinstance(values, h5py.Dataset):
        return values[:]
    if hasattr(values, "to_memory"):
        limits.check_held(_stored(values))
        values = values.to_memory()
    check_structure(values)
    return by_rows(values)


def _has_negatives(values: Any) -> bool:
    if getattr(values, "format", "csr") == "csc":
        part = values[:, :_PROBED_ROWS]
    else:
        part = values[:_PROBED_ROWS]
    check_structure(part)
    return bool((np.asarray(dense(part)) < 0).any())


def _choose_layer(layers: _Layers, request: Request) -> tuple[str, list[str]]:
    wanted = request.options.layer
    if wanted is None and request.preferred_layer in layers:
        wanted = request.preferred_layer
    if wanted is None and request.unscaled and "X" in layers and _has_negatives(layers["X"][0]):
        unscaled = [name for name in layers if name == "raw" or "count" in name.casefold()]
        for name in sorted(unscaled, key=lambda name: name != "raw"):
            if not _has_negatives(layers[name][0]):
                return name, [
                    f"`X` is scaled gene by gene, which depends on the other cells in the file, "
                    f"so the values of `{name}` were used (see --layer)."
                ]
    found = find_name(layers, (wanted or "X").removesuffix(".X"))
    if found is None:
        raise InputError(
            f"There are no values in {wanted or 'X'!r}. Name a layer of the file with --layer: "
            f"{list_some(layers, 10) or 'it has none'}.",
            "no_such_layer",
        )
    note = f"The values of `{found}` were used; the file has {list_some(layers)} (see --layer)."
    return found, [note] if len(layers) > 1 else []
