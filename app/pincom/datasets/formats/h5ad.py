"""AnnData, in memory or in an h5ad file, which is read from disk block by block."""

import shutil
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pincom.datasets import limits
from pincom.datasets.files import library_reading
from pincom.datasets.formats.frames import column_texts
from pincom.datasets.matrix import Axis, Matrix, Source, dense, row_blocks
from pincom.datasets.roles import Request, find_name
from pincom.errors import InputError, UnavailableError
from pincom.scoring.align import list_some

try:
    import anndata
    import h5py
except ImportError as error:
    raise UnavailableError(
        'Reading h5ad needs the anndata package. Install it with: pip install "anndata>=0.12"',
        "missing_package",
    ) from error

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


def read_h5ad(path: Path, request: Request) -> Source:
    """Open an h5ad file. It is closed when the source is dropped."""
    with _reading():
        file = _open_checked(path)
        if _is_old(file):
            return read_anndata(anndata.read_h5ad(path), request)
        var = anndata.io.read_elem(file["var"])
        stored = {"X": file.get("X"), **file.get("layers", {})}
        layers = {name: (_on_disk(item), var) for name, item in stored.items() if item is not None}
        if isinstance(file.get("raw"), h5py.Group) and "X" in file["raw"]:
            layers["raw"] = (_on_disk(file["raw/X"]), anndata.io.read_elem(file["raw/var"]))
        return _source(anndata.io.read_elem(file["obs"]), layers, request)


def copy_with_columns(
    path: Path, destination: Path, calls: pd.DataFrame, id_column: str | None
) -> None:
    """Copy an h5ad file, adding the calls on its cells to `obs` as `pincom_*` columns."""
    with h5py.File(path) as file:
        old = _is_old(file)
    if old:
        with _reading():
            data = anndata.read_h5ad(path)
        data.write_h5ad(destination)
    else:
        shutil.copyfile(path, destination)
    with (
        h5py.File(destination, "r+") as file,
        anndata.settings.override(allow_write_nullable_strings=True),
    ):
        obs = anndata.io.read_elem(file["obs"])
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


def _is_old(file: Any) -> bool:
    return isinstance(file["obs"], h5py.Dataset) or "encoding-type" not in file.attrs


def _open_checked(path: Path) -> Any:
    """Open the file unless it points at other files or declares more than the limits."""
    file = h5py.File(path)
    links: list[tuple[str, Any]] = []
    file.visititems_links(lambda name, link: links.append((name, link)))
    declared = 0
    for name, link in links:
        item: Any = file[name] if isinstance(link, h5py.HardLink) else None
        is_data = isinstance(item, h5py.Dataset)
        if item is None or (is_data and (item.external or item.is_virtual)):
            raise InputError(
                f"The element {name!r} is a link, and links are not followed. Write the file "
                "again with AnnData.write_h5ad.",
                "linked_data",
            )
        if is_data and item.shape:
            declared += item.nbytes
            if name.partition("/")[0] in ("obs", "var"):
                limits.check_shape(item.shape[0], 0)
    limits.check_expansion(declared, path.stat().st_size, limits.MAX_BYTES)
    if "obs" not in file or "var" not in file:
        raise InputError(
            "This HDF5 file is not an h5ad. Convert it with scanpy, or for Cell Ranger's output "
            "give the folder of matrix.mtx.gz.",
            "unknown_format",
        )
    return file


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
    if request.features:
        # Prediction has no use for the other columns, and as text they outweigh a block of values.
        wanted = request.text_names | {(id_column or "id").casefold()}
        obs = obs[[name for name in obs if str(name).casefold() in wanted]]
    rows, columns = _axis(obs, id_column), _axis(var)

    def blocks() -> Iterator[Matrix]:
        with library_reading("h5ad"):
            for block in row_blocks(_by_rows(values), rows, columns):
                _check_structure(block.values)
                yield block

    return Source("AnnData", columns, blocks, note, layer=layer, layers=tuple(layers))


def _by_rows(values: Any) -> Any:
    if getattr(values, "format", "csr") == "csr":
        return values
    in_memory = values.to_memory() if hasattr(values, "to_memory") else values
    _check_structure(in_memory)
    return in_memory.tocsr()


def _check_structure(values: Any) -> None:
    # SciPy trusts the indices of a sparse matrix, and would write wherever they point.
    if hasattr(values, "check_format"):
        values.check_format(full_check=True)


def _has_negatives(values: Any) -> bool:
    if getattr(values, "format", "csr") == "csc":
        part = values[:, :_PROBED_ROWS]
    else:
        part = values[:_PROBED_ROWS]
    _check_structure(part)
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
