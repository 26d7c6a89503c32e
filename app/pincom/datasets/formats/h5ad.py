"""AnnData in an h5ad file, which is read from disk block by block."""

import re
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
from pincom.datasets.formats.parquet import column_texts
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
from pincom.model.align import list_some
from pincom.outputs import DeferredErrors
from pincom.schemas.method import MOST_CLASSES

try:
    import anndata
    import h5py
except ImportError as error:
    raise missing_h5_package() from error

_PROBED_ROWS = 64
# What any model may have written. Other names, such as `pincom_notes`, are the user's.
_RESULT = re.compile(
    r"pincom_(predicted_class|accepted|precision_level|confidence|max_pin|pic|reason|mapped_id"
    r"|(pin|class|runner_up)_.+)(_colors)?"
)
# Since anndata 0.14 a group may number its members, and list their names apart.
_NUMBERED = {("dataframe", "0.3.0"): ("columns", "column"), ("dict", "0.2.0"): ("keys", "item")}
# For each layer, its values (which slice by rows) and the table of its genes.
_Layers = Mapping[str, tuple[Any, pd.DataFrame]]


def _read_in_memory(data: Any, request: Request) -> Source:
    """Open the AnnData object of a file too old to be read in parts."""
    layers = {name: (values, data.var) for name, values in {"X": data.X, **data.layers}.items()}
    if data.raw is not None:
        layers["raw"] = (data.raw.X, _indexed(data.raw.var))
    return _source(
        data.obs, {n: one for n, one in layers.items() if n and one[0] is not None}, request
    )


def read_h5ad(file: Any, request: Request) -> Source:
    """Read from an open h5ad file."""
    with _reading():
        if _is_old(file):
            return _read_in_memory(anndata.read_h5ad(file.filename), request)
        var = _table(file["var"])
        stored = {"X": file.get("X")}
        if "layers" in file:
            stored |= {name: file["layers"][key] for name, key in _members(file["layers"]).items()}
        layers = {name: (_on_disk(item), var) for name, item in stored.items() if item is not None}
        if isinstance(file.get("raw"), h5py.Group) and "X" in file["raw"]:
            layers["raw"] = (_on_disk(file["raw/X"]), _table(file["raw/var"]))
        return _source(_table(file["obs"]), layers, request)


def copy_with_columns(
    path: Path, destination: Path, calls: pd.DataFrame, id_column: str | None
) -> None:
    """Copy an h5ad file, with the calls on its cells in `obs` in place of any earlier ones."""
    with _reading(), h5py.File(path) as file:
        data = anndata.read_h5ad(path) if _is_old(file) else None
        obs = _table(file["obs"]) if data is None else cast(pd.DataFrame, data.obs)
    if calls["id"].tolist() != _axis(obs, id_column).ids:
        raise InputError(
            "The rows that were classified are not the cells in `obs`, as they were turned "
            "or merged. Choose another format than h5ad.",
            "bad_format",
        )
    if data is None:
        shutil.copyfile(path, destination)
    else:
        if data.raw is not None and "_index" in data.raw.var:  # anndata refuses to write that
            data.raw = anndata.AnnData(data.raw.X, var=_indexed(data.raw.var))
        plain = {"allow_write_nullable_strings": False, "disallow_forward_slash_in_h5ad": False}
        with (
            warnings.catch_warnings(action="ignore"),
            anndata.settings.override(**plain),
            DeferredErrors(destination, "w+") as stored,
            h5py.File(stored, "w") as file,
        ):
            anndata.io.write_elem(file, "/", data)
    # A slash would make a subgroup, which anndata refuses to write.
    columns = {
        f"pincom_{name}".replace("/", "_"): (
            column.to_numpy()
            if column.dtype.kind in "fb"
            else pd.Categorical(column.astype(object))
        )
        for name, column in calls.drop(columns="id").items()
    }
    with DeferredErrors(destination, "r+") as stored, h5py.File(stored, "r+") as file:
        _replace_results(file["obs"], columns)
        if "uns" in file:
            _replace_results(file["uns"], {})


def _layout(group: Any) -> tuple[str, str] | None:
    return _NUMBERED.get((group.attrs.get("encoding-type"), group.attrs.get("encoding-version")))


def _members(group: Any) -> dict[str, str]:
    """The key under which a group stores each of its members."""
    if (layout := _layout(group)) is None:
        return {name: name for name in group.attrs.get("column-order", group)}
    return {name: f"{layout[1]}_{at}" for at, name in enumerate(group[layout[0]].asstr())}


def _replace_results(group: Any, results: Mapping[str, Any]) -> None:
    """Remove earlier results from `obs` or `uns`, and add these. Nothing else is written again."""
    members, layout = _members(group), _layout(group)
    stale = [name for name in members if name in results or _RESULT.fullmatch(name)]
    if not stale and not results:
        return
    for name in stale:
        del group[members.pop(name)]
    names = [*members, *results]
    for at, name in enumerate(names):
        key = name if layout is None else f"{layout[1]}_{at}"
        if name in results:
            anndata.io.write_elem(group, key, results[name])
        elif key != members[name]:
            group.move(members[name], key)
    if layout is not None:
        del group[layout[0]]
        listed = group.create_dataset(layout[0], data=names, dtype=h5py.string_dtype())
        listed.attrs.update({"encoding-type": "string-array", "encoding-version": "0.2.0"})
    if "column-order" in group.attrs:
        group.attrs["column-order"] = names
    if "df:shape" in group.attrs:
        group.attrs["df:shape"] = [group.attrs["df:shape"][0], len(names)]


@contextmanager
def _reading() -> Iterator[None]:
    # anndata remarks at length on how older releases of itself laid files out.
    with library_reading("h5ad"), warnings.catch_warnings(action="ignore"):
        yield


def _table(group: Any) -> pd.DataFrame:
    # Seurat's converter does not mark raw's `var` as a table, so it is read as a dict.
    return _indexed(pd.DataFrame(cast(Any, anndata.io.read_elem(group))))


def _indexed(table: pd.DataFrame) -> pd.DataFrame:
    """Seurat's converter leaves the names in a column `_index`."""
    return table.set_index("_index").rename_axis(None) if "_index" in table else table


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
