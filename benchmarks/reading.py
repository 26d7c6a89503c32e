"""Time pincom's readers and writers beside the quickest of their usual peers.

python -m benchmarks.reading [--megabytes 60] [--only TEXT]

The files are made for the purpose; a plain CSV has the given size. Both sides are timed inside this
process, and must give the same numbers.
"""

import argparse
import gc
import gzip
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import anndata
import h5py
import numpy as np
import pandas as pd
from scipy import io, sparse

from benchmarks.speed.peers.timing import median_seconds
from pincom.datasets.reading import open_matrix
from pincom.datasets.roles import Request
from pincom.datasets.writers import write_table

_DISTINCT_VALUES = 500_000
_BYTES_A_VALUE = 7
_GENES = 2_000
_BLOCK_ROWS = 16_384

Peers = dict[str, Callable[[], Any]]


@dataclass(frozen=True)
class Case:
    """`check` is given pincom's answer and one peer's, and raises if they differ."""

    title: str
    path: Path
    ours: Callable[[], Any]
    peers: Peers
    check: Callable[[Any, Any], None]


def distinct_rows(rows: int, columns: int) -> np.ndarray:
    """Log-like values. Larger tables repeat these rows under new ids, to be quick to make."""
    height = min(rows, max(1, _DISTINCT_VALUES // columns))
    return np.random.default_rng(0).normal(5, 1.5, (height, columns))


def text_table(rows: int, columns: int, separator: str = ",", cell: str = "{:.4f}") -> str:
    lines = [separator.join(map(cell.format, row)) for row in distinct_rows(rows, columns).tolist()]
    header = separator.join(["id", *(f"GSM{at}" for at in range(columns))])
    body = (f"r{at}{separator}{lines[at % len(lines)]}\n" for at in range(rows))
    return f"{header}\n{''.join(body)}"


def frame(rows: int, columns: int) -> pd.DataFrame:
    values = np.random.default_rng(0).normal(5, 1.5, (rows, columns)).round(4)
    ids = pd.Index([f"r{at}" for at in range(rows)], name="id")
    return pd.DataFrame(values, ids, [f"g{at}" for at in range(columns)])


def counts(cells: int) -> sparse.csr_matrix:
    """Single cells, with about a tenth of their genes seen."""
    rng = np.random.default_rng(0)
    some = rng.poisson(rng.lognormal(-3, 1.5, _GENES), (min(cells, 2_000), _GENES))
    return sparse.csr_matrix(some, dtype=np.float32)[np.arange(cells) % len(some)]


def same_values(ours: Any, theirs: Any) -> None:
    if sparse.issparse(ours):
        np.testing.assert_equal((ours != theirs).nnz, 0)
    else:
        np.testing.assert_allclose(ours, theirs, rtol=1e-13)


def reading(title: str, path: Path, peers: Peers, transposed: bool = False) -> Case:
    def ours() -> Any:
        matrix = open_matrix(path, Request()).read()
        return (matrix.transposed() if transposed else matrix).values

    return Case(f"Read {title}", path, ours, peers, same_values)


def text_case(title: str, path: Path, text: str, turned: bool = False, **settings: Any) -> Case:
    """pandas is told the separator, the decimal mark and the lines to skip; pincom finds them."""
    data = text.encode()
    path.write_bytes(gzip.compress(data, 1) if path.suffix == ".gz" else data)
    rows = settings.pop("nrows", None)

    def with_pandas(engine: str) -> np.ndarray:
        # Arrow's parser cannot stop at a row, but it can pass over the mark that ends a table.
        ending = {"nrows": rows} if engine == "c" else {"on_bad_lines": "skip"}
        table = pd.read_csv(path, engine=engine, index_col=0, **settings, **ending)
        values = table.select_dtypes("number").to_numpy()
        return values.T if turned else values

    peers = {f"pandas, {engine}": partial(with_pandas, engine) for engine in ("c", "pyarrow")}
    return reading(title, path, peers, turned)


def delimited_cases(folder: Path, values: int) -> Iterator[Case]:
    path, rows = folder / "table.csv", values // 59
    for height, width in ((367, 59), (rows, 59), (values // _GENES, _GENES), (105, 22_283)):
        yield text_case(f"CSV, {height:,} x {width:,}", path, text_table(height, width))
    yield text_case("CSV, transposed, 22,283 x 105", path, text_table(22_283, 105), turned=True)
    rows //= 2
    plain = text_table(rows, 59)
    yield text_case("CSV, gzip", folder / "table.csv.gz", plain)
    yield text_case("CSV, Windows line ends", path, plain.replace("\n", "\r\n"))
    yield text_case("CSV, quoted", path, text_table(rows, 59, cell='"{:.4f}"'))
    yield text_case("CSV, 17 digits", path, text_table(rows // 2, 59, cell="{!r}"))
    commas = plain.replace(",", ";").replace(".", ",")
    yield text_case("CSV, decimal commas", path, commas, sep=";", decimal=",")


def array_cases(folder: Path, values: int) -> Iterator[Case]:
    """The formats of microarrays, at the size of a large study on Affymetrix's U133 Plus 2."""
    rows = min(54_675, values // 100)
    table = text_table(rows, 100, "\t")
    described = table.replace("id\t", "id\tIDENTIFIER\t", 1).replace("\nr", "\n_at").split("\n")
    described[1:-1] = [line.replace("\t", "\tGENE\t", 1) for line in described[1:-1]]
    annotated = "\n".join(described)
    marked = "{0}\n!{1}_table_begin\n{2}!{1}_table_end\n".format
    files = {
        "GCT": ("table.gct", f"#1.2\n{rows}\t100\n{annotated}"),
        "GEO series matrix, gzip": ("gse.gz", marked("!Series_title\tA", "series_matrix", table)),
        "GEO SOFT, gzip": ("gds.gz", marked("^DATASET = GDS1", "dataset", annotated)),
    }
    for title, (name, text) in files.items():
        yield text_case(title, folder / name, text, sep="\t", header=2, nrows=rows)


def table_cases(folder: Path, values: int) -> Iterator[Case]:
    def numbers(read: Callable[..., pd.DataFrame], path: Path, **settings: Any) -> np.ndarray:
        return read(path, **settings).to_numpy()

    path = folder / "table.xlsx"
    frame(values // 59 // 25, 59).to_excel(path, engine="xlsxwriter")
    calamine = partial(numbers, pd.read_excel, path, engine="calamine", index_col=0)
    yield reading("xlsx", path, {"pandas, calamine": calamine})
    path = folder / "table.parquet"
    for height, width in ((values // 59, 59), (105, 22_283)):
        frame(height, width).to_parquet(path)
        peers = {"pandas, pyarrow": partial(numbers, pd.read_parquet, path)}
        yield reading(f"Parquet, {height:,} x {width:,}", path, peers)


def cell_cases(folder: Path, values: int) -> Iterator[Case]:
    matrix = counts(values // 300)
    cells = [f"cell{at}" for at in range(matrix.shape[0])]
    genes = [f"g{at}" for at in range(_GENES)]
    kinds = {f"kind{k}": pd.Categorical(np.resize(genes[:k], len(cells))) for k in (5, 9, 20)}
    obs = pd.DataFrame(kinds | {"depth": matrix.sum(axis=1).A1}, cells)
    path = folder / "cells.h5ad"
    for title, stored in (("sparse", matrix), ("dense", matrix[: len(cells) // 3].toarray())):
        data = anndata.AnnData(stored, obs[: stored.shape[0]], pd.DataFrame(index=genes))
        data.write_h5ad(path)
        peers = {"anndata": lambda: anndata.read_h5ad(path).X}
        yield reading(f"h5ad, {title}, {stored.shape[0]:,} cells", path, peers)
    yield from tenx_cases(folder, matrix, cells, genes)


def tenx_cases(run: Path, matrix: Any, cells: list[str], genes: list[str]) -> Iterator[Case]:
    with gzip.open(run / "matrix.mtx.gz", "wb", 1) as file:
        io.mmwrite(file, matrix.T.astype(np.int32))
    (run / "features.tsv").write_text("".join(f"{g}\t{g}\tGene Expression\n" for g in genes))
    (run / "barcodes.tsv").write_text("\n".join(cells))
    peers = {"scipy.io.mmread": lambda: io.mmread(run / "matrix.mtx.gz").T.tocsr()}
    yield reading(f"10x mtx, {len(cells):,} cells", run / "matrix.mtx.gz", peers, transposed=True)
    arrays = {"data": matrix.data.astype(np.int32), "indices": matrix.indices}
    arrays |= {"indptr": matrix.indptr, "barcodes": np.array(cells, "S")}
    arrays |= dict.fromkeys(("genes", "gene_names"), np.array(genes, "S"))
    with h5py.File(run / "matrix.h5", "w") as file:
        for name, array in arrays.items():
            file.create_dataset(f"GRCh38/{name}", data=array, compression="gzip", shuffle=True)

    def as_scanpy_does() -> Any:
        with h5py.File(run / "matrix.h5") as file:
            read = {name: array[:] for name, array in file["GRCh38"].items()}
        parts = (read["data"].astype(np.float32), read["indices"], read["indptr"])
        return sparse.csr_matrix(parts, matrix.shape)

    peers = {"h5py": as_scanpy_does}
    yield reading(f"10x h5, {len(cells):,} cells", run / "matrix.h5", peers, transposed=True)


def results(rows: int) -> dict[str, Any]:
    """The columns that `pincom predict` gives for a model of five members."""
    rng = np.random.default_rng(0)
    classes = np.array([f"Pathway number {k}" for k in range(21)], dtype=object)
    columns = {"id": [f"r{at}" for at in range(rows)], "accepted": rng.random(rows) < 0.3}
    columns |= {f"score{at}": rng.random(rows) for at in range(9)}
    return columns | {f"class{at}": rng.choice(classes, rows) for at in range(7)}


def writing_cases(folder: Path, values: int) -> Iterator[Case]:
    lines = {"orient": "records", "lines": True}
    formats = {
        "csv": (1, partial(pd.DataFrame.to_csv, index=False), pd.read_csv),
        "jsonl": (1, partial(pd.DataFrame.to_json, **lines), partial(pd.read_json, **lines)),
        "parquet": (1, partial(pd.DataFrame.to_parquet, index=False), pd.read_parquet),
        "xlsx": (
            20,
            partial(pd.DataFrame.to_excel, index=False, engine="xlsxwriter"),
            partial(pd.read_excel, engine="calamine"),
        ),
    }
    for name, (fewer, write, read) in formats.items():
        rows = values // 150 // fewer
        columns, ours, theirs = results(rows), folder / f"ours.{name}", folder / f"theirs.{name}"
        blocks = [
            {title: column[start : start + _BLOCK_ROWS] for title, column in columns.items()}
            for start in range(0, rows, _BLOCK_ROWS)
        ]
        yield Case(
            f"Write {name}, {rows:,} calls",
            ours,
            partial(write_table, blocks, ours, name),
            {"pandas": partial(write, pd.DataFrame(columns), theirs)},
            partial(_same_files, partial(read, ours), partial(read, theirs)),
        )


def _same_files(ours: Callable[[], Any], theirs: Callable[[], Any], *_: object) -> None:
    pd.testing.assert_frame_equal(ours(), theirs(), atol=2e-8, rtol=0)


def measure(case: Case, seconds: float) -> str:
    """One line of the table, against the quickest peer."""
    answer = case.ours()
    for peer in case.peers.values():
        case.check(answer, peer())
    # Or whichever side sets off a full collection would pay for all that the libraries hold.
    gc.collect()
    gc.freeze()
    theirs, name = min((median_seconds(peer, seconds), name) for name, peer in case.peers.items())
    ours = median_seconds(case.ours, seconds)
    return (
        f"| {case.title} | {case.path.stat().st_size / 1e6:.1f} | {name} | {1000 * theirs:,.1f} "
        f"| {1000 * ours:,.1f} | {theirs / ours:.1f}x |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=60)
    parser.add_argument("--seconds", type=float, default=1.0, help="spent on each timing")
    parser.add_argument("--only", default="", help="the groups whose names hold this text")
    arguments = parser.parse_args()
    values = arguments.megabytes * 10**6 // _BYTES_A_VALUE
    groups = (delimited_cases, array_cases, table_cases, cell_cases, writing_cases)
    print("| Work | MB | Quickest peer | Peer (ms) | pincom (ms) | Ratio |\n|" + " --- |" * 6)
    with tempfile.TemporaryDirectory() as folder:
        for group in (one for one in groups if arguments.only in one.__name__):
            for case in group(Path(folder), values):
                print(measure(case, arguments.seconds), flush=True)


if __name__ == "__main__":
    main()
