"""HDF5 files: h5ad, and Cell Ranger's `.h5`."""

from pathlib import Path
from typing import Any

from scipy import sparse

from pincom.datasets import limits
from pincom.datasets.cells import cell_text
from pincom.datasets.files import library_reading, missing_h5_package
from pincom.datasets.formats.tenx import genes_by_cells
from pincom.datasets.matrix import Source, as_floats, check_finite, check_structure
from pincom.datasets.roles import Request
from pincom.errors import InputError
from pincom.model.align import list_some

try:
    import h5py
    import hdf5plugin  # noqa: F401  (it registers zstd and Blosc with HDF5)
except ImportError as error:
    raise missing_h5_package() from error

# Cell Ranger 3 and later, and then Cell Ranger 2.
_FEATURE_FIELDS = (
    ("features/id", "features/name", "features/feature_type"),
    ("genes", "gene_names"),
)


def read_hdf5(path: Path, request: Request) -> Source:
    """Open either kind. The file is closed when the source is dropped."""
    with library_reading("HDF5"):
        file = h5py.File(path)
        _check_contents(file, path.stat().st_size)
        if "obs" not in file or "var" not in file:
            return _read_run(file)
    from pincom.datasets.formats.h5ad import read_h5ad

    return read_h5ad(file, request)


def _check_contents(file: Any, size: int) -> None:
    """Refuse a file that points at other files, or declares more than the limits."""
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
    limits.check_expansion(declared, size, limits.MAX_BYTES)


def _read_run(file: Any) -> Source:
    runs = [name for name in file if f"{name}/barcodes" in file and f"{name}/indptr" in file]
    if len(runs) != 1:
        raise InputError(
            f"This HDF5 file holds {list_some(file) or 'nothing'}, so it is neither an h5ad nor "
            "Cell Ranger's matrix of one genome. Give filtered_feature_bc_matrix.h5, or convert "
            "it with scanpy.",
            "unknown_format",
        )
    run = file[runs[0]]
    names = _FEATURE_FIELDS["features" not in run]
    for name in names:
        limits.check_shape(len(run["barcodes"]), len(run[name]))
    limits.check_held(max(run["data"].size, run["indices"].size))
    features = list(zip(*(_texts(run[name]) for name in names), strict=True))
    barcodes = _texts(run["barcodes"])
    parts = (as_floats(run["data"][:]), run["indices"][:], run["indptr"][:])
    values = sparse.csc_matrix(parts, (len(features), len(barcodes)))
    check_structure(values)
    source = genes_by_cells("10x HDF5", values, features, barcodes)
    check_finite(source.read())
    return source


def _texts(dataset: Any) -> list[str]:
    return list(map(cell_text, dataset[:].tolist()))
