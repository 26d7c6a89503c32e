"""From an indicator matrix, and data frames or paths, to what a pair model is trained on."""

import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from pincom.datasets.files import InputFiles
from pincom.datasets.hierarchies import read_hierarchy
from pincom.datasets.memberships import Members, check_source_names, pair_data, with_ancestors
from pincom.datasets.sources import network_of, read_gene_table, read_network, table_of
from pincom.errors import InputError
from pincom.fit.training_set import column_names
from pincom.model.align import repeated
from pincom.model.hierarchy import Hierarchy
from pincom.model.pairs.data import GeneTable, Network, PairData


def is_indicator(y: Any) -> bool:
    """As in scikit-learn, one column is a list of labels."""
    shape = y.shape if hasattr(y, "shape") else np.asarray(y, dtype=object).shape
    return len(shape) == 2 and shape[1] > 1


def row_ids(X: Any) -> list[str]:
    """A DataFrame's index, unless pandas merely numbered its rows."""
    index = X.index if hasattr(X, "iloc") else None
    numbered = index is None or (index.name is None and index.dtype.kind in "iu")
    return [] if numbered or index is None else list(map(str, index))


def given_pairs(
    X: Any, y: Any, hierarchy: Any, network: Any, sources: Mapping[str, Any] | None
) -> PairData:
    """The classes are the columns of `y`, in order, and then any ancestors that it lacks."""
    ids, cells = row_ids(X), sparse.csc_array(y if sparse.issparse(y) else _numbers(y))
    cells = cells.astype(np.float64)
    cells.eliminate_zeros()
    names = column_names(y) or list(map(str, range(cells.shape[1])))
    if (cells.data != 1).any() or repeated(names):
        raise _not_indicators()
    members: Members = {
        name: set(rows.tolist())
        for name, rows in zip(names, np.split(cells.indices, cells.indptr[1:-1]), strict=True)
    }
    tree = None if hierarchy is None else _hierarchy(hierarchy)
    if tree is not None:
        tree = tree.renamed({term: name for name in names if (term := tree.term(name))})
        closed, tree = with_ancestors(members, tree, {}, True, [])
        members |= dict(sorted(closed.items()))
    check_source_names(sources or {})
    return replace(
        pair_data(ids, ids, members, cells.shape[0], tree, {}),
        network=None if network is None else _network(network, ids),
        tables={name: _table(table, ids) for name, table in (sources or {}).items()},
    )


def _numbers(y: Any) -> Any:
    try:
        return np.asarray(y, dtype=np.float64)
    except TypeError, ValueError:
        raise _not_indicators() from None


def _not_indicators() -> InputError:
    return InputError(
        "Unknown label type: a y of several columns must hold only 0 and 1, in one column for "
        "each class. Make it with MultiLabelBinarizer or Series.str.get_dummies.",
        "bad_labels",
    )


def _reading[Result](given: Any, read: Callable[[Path], Result]) -> Result:
    path = Path(given).expanduser()
    with InputFiles(path).reading(path):
        return read(path)


def _links(given: Any, widths: tuple[int, ...], what: str) -> Any:
    rows = np.asarray(given if hasattr(given, "shape") else list(given), dtype=object)
    if rows.ndim != 2 or rows.shape[1] not in widths:
        raise InputError(f"Give {what}, or the path of a file.", "bad_option")
    return rows


def _hierarchy(given: Any) -> Hierarchy:
    if isinstance(given, str | os.PathLike):
        return _reading(given, lambda path: read_hierarchy(path, path.name))
    if {"parent", "child"} <= set(getattr(given, "columns", ())):
        given = given[["parent", "child"]]
    links = _links(given, (2,), "the hierarchy as (parent, child) pairs")
    return Hierarchy.of((str(parent), str(child)) for parent, child in links)


def _network(given: Any, ids: list[str]) -> Network:
    if isinstance(given, str | os.PathLike):
        return _reading(given, lambda path: read_network(path, ids))
    links = _links(given, (2, 3), "the network as rows of two ids and an optional weight")
    weights = links[:, 2].astype(np.float64) if links.shape[1] == 3 else np.ones(len(links))
    return network_of(list(map(str, links[:, 0])), list(map(str, links[:, 1])), weights, ids)


def _table(given: Any, ids: list[str]) -> GeneTable:
    if isinstance(given, str | os.PathLike):
        return _reading(given, lambda path: read_gene_table(path, ids))
    if not row_ids(given):
        raise InputError("Give a source as a DataFrame with ids for an index.", "bad_option")
    merged = given.groupby(level=0, sort=False).mean(numeric_only=True)
    return table_of(row_ids(merged), merged.to_numpy(np.float64, na_value=np.nan), ids)
