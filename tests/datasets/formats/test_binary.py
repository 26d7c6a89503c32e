import datetime
import gzip
import json
import shutil
import sys

import anndata
import h5py
import hdf5plugin
import numpy as np
import pandas as pd
import pytest
import xlsxwriter
from scipy import sparse
from scipy.io import mmwrite

from pincom.datasets import limits
from pincom.datasets import matrix as matrices
from pincom.datasets.files import InputFiles
from pincom.datasets.formats import parquet
from pincom.datasets.formats.h5ad import copy_with_columns
from pincom.datasets.inspection import inspect_files
from pincom.errors import UnavailableError
from pincom.schemas.options import LabelOptions
from tests.datasets.inputs import contents, labelled, read, refused, write
from tests.harness.processes import PINCOM, output_of

COUNTS = np.array([[0, 3, 1], [2, 0, 0], [5, 1, 0], [0, 0, 4]], dtype=np.float32)


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path, {"default_date_format": "d-mmm"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number + 1, 0, row)
    return path


def test_the_largest_worksheet_is_read_unless_one_is_named(tmp_path):
    data = [["Title"], ["id", "label", "A", datetime.date(2024, 9, 2)], [7, 1, 0.5, None]]
    path = workbook(tmp_path / "upload", Notes=[["id", "Z"], ["n", 1]], Data=data)
    source, matrix = read(path)
    assert contents(matrix) == (["7"], ["A", "2024-09-02"], [[0.5, None]])
    assert matrix.rows.annotations == {"label": ["1"]}
    assert "'Data'" in source.notes[-1]
    assert read(path, sheet="notes")[1].columns.ids == ["Z"]
    with refused("no_such_sheet", "'Notes', 'Data'"):
        read(path, sheet="other")


def test_a_spreadsheet_error_is_not_a_missing_value(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book") as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([["id", "A"], ["x", 1.5], ["y"]]):
            sheet.write_row(number + 2, 0, row)
        sheet.write_formula(4, 1, "=1/0", None, "#DIV/0!")
    with refused("not_a_number", "Line 5", "#DIV/0!"):
        read(tmp_path / "book")


def test_blank_rows_totals_and_numbers_typed_as_text_read_as_in_a_csv(tmp_path):
    rows = [["id", "A", "B"], ["x", 1.5, "NA"], ["y", "2.5", 4]]
    expected = (["x", "y"], ["A", "B"], [[1.5, None], [2.5, 4]])
    assert contents(read(workbook(tmp_path / "plain", Data=rows))[1]) == expected
    untidy = [*rows[:2], [], rows[2], ["Total", 4, 4]]
    assert contents(read(workbook(tmp_path / "untidy", Data=untidy))[1]) == expected
    for cell, code in ((True, "not_a_number"), (1e99, "infinite_value")):
        with refused(code, "Line 5"):
            read(workbook(tmp_path / "bad", Data=[*rows, ["z", 1.5, cell]]))


def test_a_stray_cell_in_the_far_corner_is_refused_before_the_sheet_is_built(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "id")
        sheet.write("XFD1048576", 1)
    with refused("too_large", "empty cells"):
        read(tmp_path / "book")


@pytest.mark.parametrize("indexed", [False, True])
def test_parquet_takes_ids_from_a_column_or_the_index(tmp_path, indexed):
    frame = pd.DataFrame(
        {
            "id": ["NA", "y"],
            "label": [1, None],
            "A": pd.array([1, None], "Int64"),
            "B": ["2", "3.5"],
        }
    )
    (frame.set_index("id") if indexed else frame).to_parquet(tmp_path / "table")
    _, matrix = read(tmp_path / "table")
    assert contents(matrix) == (["NA", "y"], ["A", "B"], [[1, 2], [None, 3.5]])
    assert matrix.rows.annotations == {"label": ["1", ""]}


def test_parquet_that_is_too_large_to_hold_reads_the_same_by_blocks(tmp_path, monkeypatch):
    frame = pd.DataFrame({"label": ["a", None] * 300, "A": np.arange(600) / 2}, range(1, 1200, 2))
    frame.rename_axis("id").to_parquet(tmp_path / "table")
    whole = read(tmp_path / "table")[1]
    monkeypatch.setattr(parquet, "_HELD_VALUES", 0)
    monkeypatch.setattr(matrices, "_BLOCK_ROWS", 100)
    source, matrix = read(tmp_path / "table")
    assert len(list(source.blocks())) > 1
    assert (contents(matrix), matrix.rows) == (contents(whole), whole.rows)


def test_infinity_in_parquet_is_refused_by_row_and_column(tmp_path):
    pd.DataFrame({"id": ["x", "y"], "A": [1, np.inf]}).to_parquet(tmp_path / "table")
    with refused("infinite_value", "'y'", "'A'"):
        read(tmp_path / "table")


@pytest.mark.parametrize("start", [b"PAR1", b"\x89HDF\r\n\x1a\n", b"PK\x03\x04"])
def test_a_damaged_binary_file_is_refused(tmp_path, start):
    with refused("damaged_file"):
        read(write(tmp_path, start + b"cut short"))


def cells_file(path, X, raw=None, **layers):
    obs = pd.DataFrame({"type": pd.Categorical(["T", "B", None, "T"])}, index=list("wxyz"))
    var = pd.DataFrame({"gene_symbols": ["CD3D", "CD19", "ALB"]}, index=["E1", "E2", "E3"])
    data = anndata.AnnData(X, obs, var, layers=layers)
    if raw is not None:
        data.raw = anndata.AnnData(raw, obs, var)
    data.write_h5ad(path)
    return path


@pytest.mark.parametrize("stored", [np.asarray, sparse.csr_matrix, sparse.csc_matrix])
def test_h5ad_values_stay_sparse_or_dense_as_stored(tmp_path, stored):
    dataset = labelled(
        tmp_path, cells_file(tmp_path / "a.h5ad", stored(COUNTS)), label_column="type"
    )
    assert sparse.issparse(dataset.values) == (stored is not np.asarray)
    np.testing.assert_array_equal(sparse.csr_matrix(dataset.values).toarray(), COUNTS)
    assert dataset.labels == ["T", "B", "", "T"]


@pytest.mark.parametrize("stored", [np.asarray, sparse.csr_matrix, sparse.csc_matrix])
def test_h5ad_blocks_are_sized_by_stored_values_and_make_up_the_whole(
    tmp_path, monkeypatch, stored
):
    monkeypatch.setattr(matrices, "_BLOCK_VALUES", 3)
    blocks = list(read(cells_file(tmp_path / "a.h5ad", stored(COUNTS)))[0].blocks())
    assert len(blocks) == (4 if stored is np.asarray else 2)
    assert [row for block in blocks for row in contents(block)[2]] == COUNTS.tolist()


def test_an_inspection_that_finds_labels_shows_the_values_of_training(tmp_path):
    files = InputFiles(cells_file(tmp_path / "a.h5ad", COUNTS - 1, raw=COUNTS))
    assert inspect_files(files, LabelOptions()).layer == "X"
    found = inspect_files(files, LabelOptions(label_column="type"))
    assert (found.layer, found.preview) == ("raw", COUNTS.tolist())


@pytest.mark.parametrize("name", ["raw", "counts"])
def test_training_passes_over_a_scaled_x_unless_it_is_asked_for(tmp_path, name):
    scaled = COUNTS - COUNTS.mean(axis=0)
    path = cells_file(tmp_path / "a.h5ad", scaled, **{name: COUNTS})
    dataset = labelled(tmp_path, path, label_column="type")
    np.testing.assert_array_equal(dataset.values, COUNTS)
    assert dataset.recipe.layer == name
    assert f"`{name}`" in dataset.notes[0]
    np.testing.assert_array_equal(read(path)[1].values, scaled)
    np.testing.assert_array_equal(
        labelled(tmp_path, path, label_column="type", layer="X").values, scaled
    )
    with refused("no_such_layer", name):
        read(path, layer="other")


def test_an_h5ad_cannot_make_the_reader_open_another_file(tmp_path):
    other = cells_file(tmp_path / "other.h5ad", COUNTS)
    path = cells_file(tmp_path / "a.h5ad", COUNTS)
    with h5py.File(path, "r+") as file:
        del file["X"]
        file["X"] = h5py.ExternalLink(str(other), "X")
    with refused("linked_data"):
        read(path)


def test_sparse_indices_outside_the_matrix_are_refused(tmp_path):
    path = cells_file(tmp_path / "a.h5ad", sparse.csr_matrix(COUNTS))
    with h5py.File(path, "r+") as file:
        file["X/indices"][0] = 10**8
    with refused("damaged_file"):
        read(path)


def test_without_anndata_the_error_gives_the_install_line(tmp_path, monkeypatch):
    path = cells_file(tmp_path / "a.h5ad", COUNTS)
    monkeypatch.setitem(sys.modules, "anndata", None)
    monkeypatch.delitem(sys.modules, "pincom.datasets.formats.h5ad", raising=False)
    with pytest.raises(UnavailableError, match="uv tool install"):
        read(path)


@pytest.fixture
def tenx(tmp_path):
    folder = tmp_path / "run"
    folder.mkdir()
    files = {
        "matrix.mtx": "%%MatrixMarket matrix coordinate integer general\n%\n3 2 3\n"
        "1 1 5\n2 2 7\n3 1 9\n",
        "features.tsv": "E1\tTBCE\tGene Expression\nE2\tTBCE\tGene Expression\n"
        "CD3\tCD3\tAntibody Capture\n",
        "barcodes.tsv": "AAA-1\nCCC-1\n",
    }
    for name, text in files.items():
        write(folder, gzip.compress(text.encode()), f"GSM1_{name}.gz")
    return folder


def test_10x_reads_from_a_folder_a_zip_or_its_matrix_and_keeps_only_genes(tenx):
    archive = tenx.parent / shutil.make_archive(tenx.parent / "up", "zip", tenx.parent, "run")
    for path in (tenx, archive, tenx / "GSM1_matrix.mtx.gz"):
        _, matrix = read(path)
        assert contents(matrix) == (["E1", "E2"], ["AAA-1", "CCC-1"], [[5, 0], [0, 7]])
        assert sparse.issparse(matrix.values)


def test_10x_symbols_that_repeat_are_merged_and_stay_sparse(tenx):
    sheet = "barcode,type\nCCC-1,B\nAAA-1,T\n"
    dataset = labelled(tenx.parent, tenx, sheet, id_map_column="symbol", collapse="mean")
    assert (dataset.features, dataset.labels) == (["TBCE"], ["T", "B"])
    assert dataset.values.toarray().tolist() == [[2.5], [3.5]]


def test_10x_files_that_do_not_belong_together_are_refused(tenx):
    write(tenx, "AAA-1\n", "GSM1_barcodes.tsv.gz")
    with refused("wrong_count", "1 barcodes"):
        read(tenx)
    (tenx / "GSM1_barcodes.tsv.gz").unlink()
    with refused("missing_file", "barcodes.tsv"):
        read(tenx)


@pytest.mark.parametrize(
    ("entries", "code"),
    [
        ("1 1 5\n2 2 ", "wrong_width"),
        ("1 1 5\n", "wrong_count"),
        ("1 1 5\n0 2 7\n", "damaged_file"),
        ("1 1 5\n2 2 inf\n", "infinite_value"),
    ],
    ids=["cut within a line", "cut after a line", "counted from 0", "infinity"],
)
def test_a_damaged_10x_matrix_is_refused(tenx, entries, code):
    banner = "%%MatrixMarket matrix coordinate real general\n3 2 2\n"
    write(tenx, banner + entries, "GSM1_matrix.mtx.gz")
    with refused(code):
        read(tenx)


def test_the_limit_on_rows_does_not_count_the_entries_of_a_10x_matrix(tenx, monkeypatch):
    banner = "%%MatrixMarket matrix coordinate integer general\n3 2 40000\n"
    write(tenx, banner + "1 1 1\n" * 40_000, "GSM1_matrix.mtx.gz")
    monkeypatch.setattr(limits, "MAX_ROWS", 30_000)
    assert read(tenx)[1].values.sum() == 40_000


def run_file(path, group, indices=(0, 2, 1), **features):
    with h5py.File(path, "w") as file:
        arrays = {"data": [5, 9, 7], "indices": indices, "indptr": [0, 2, 3]}
        for name, cells in (arrays | features | {"barcodes": [b"AAA-1", b"CCC-1"]}).items():
            file[f"{group}/{name}"] = np.array(cells)
    return path


def test_cell_rangers_h5_reads_as_its_folder_does(tenx):
    features = {
        "features/id": [b"E1", b"E2", b"CD3"],
        "features/name": [b"TBCE", b"TBCE", b"CD3"],
        "features/feature_type": [b"Gene Expression", b"Gene Expression", b"Antibody Capture"],
    }
    matrix, expected = read(run_file(tenx.parent / "h5", "matrix", **features))[1], read(tenx)[1]
    assert (contents(matrix), matrix.rows) == (contents(expected), expected.rows)


def test_an_h5_of_cell_ranger_2_is_read_and_checked(tmp_path):
    genes = {"genes": [b"E1", b"E2", b"E3"], "gene_names": [b"A", b"B", b"C"]}
    matrix = read(run_file(tmp_path / "h5", "GRCh38", **genes))[1]
    assert contents(matrix)[2] == [[5, 0], [0, 7], [9, 0]]
    assert matrix.rows.annotations == {"symbol": ["A", "B", "C"]}
    with refused("damaged_file"):
        read(run_file(tmp_path / "outside", "GRCh38", (0, 10**8, 1), **genes))
    with h5py.File(tmp_path / "other", "w") as file:
        file["weights"] = [1]
    with refused("unknown_format", "'weights'"):
        read(tmp_path / "other")


def test_a_large_10x_matrix_reads_as_scipy_wrote_it(tmp_path):
    values = sparse.random(500, 400, density=0.3, rng=0)
    mmwrite(tmp_path / "matrix.mtx", values)
    write(tmp_path, "".join(f"g{n}\n" for n in range(500)), "genes.tsv")
    write(tmp_path, "".join(f"c{n}\n" for n in range(400)), "barcodes.tsv")
    np.testing.assert_allclose(read(tmp_path)[1].values.toarray(), values.toarray(), rtol=1e-15)


def with_formula(path, result, name="y", calculated=False):
    with xlsxwriter.Workbook(path) as book:
        book.calc_on_load = not calculated
        book.add_worksheet("Notes").write_formula(0, 0, "=1+1")
        sheet = book.add_worksheet("Data")
        for number, row in enumerate([["id", "A"], ["x", 1.5], [name]]):
            sheet.write_row(number + 1, 1, row)
        sheet.write_formula(3, 2, "=C3*2", None, result)
    return path


@pytest.mark.parametrize("result", [0, ""])
def test_a_formula_that_was_never_calculated_is_refused(tmp_path, result):
    path = with_formula(tmp_path / "book", result)
    with refused("uncalculated_formula", "C4", "'Data'"):
        read(path)
    with refused("uncalculated_formula"):
        labelled(tmp_path, "id,G\nx,1\ny,2\n", path)


def test_formulas_that_were_calculated_or_are_not_read_pass(tmp_path):
    path = tmp_path / "book"
    assert contents(read(with_formula(path, 3))[1])[2] == [[1.5], [3]]
    assert contents(read(with_formula(path, 0, calculated=True))[1])[2] == [[1.5], [0]]
    assert contents(read(with_formula(path, 0, "Total"))[1])[2] == [[1.5]]


@pytest.mark.filterwarnings("ignore:Forward slashes")
@pytest.mark.parametrize("layout", [{}, {"compat": "0.14"}])
def test_annotating_again_replaces_the_results_and_nothing_else(tmp_path, layout):
    obs = pd.DataFrame(
        {"pincom_class_svm": list("BBTT"), "CD4/CD8": 0.5, "note": list("aabb"), "pincom_notes": 1},
        index=list("wxyz"),
    )
    colours = {"pincom_class_svm_colors": ["red"], "note_colors": ["blue"]}
    data = anndata.AnnData(COUNTS, obs, uns=colours, layers={"a/b" if layout else "a": COUNTS})
    path, copy = tmp_path / "in.h5ad", tmp_path / "out.h5ad"
    with anndata.settings.override(disallow_forward_slash_in_h5ad=False):
        data.write_h5ad(path, convert_strings_to_categoricals=False, **layout)
    calls = pd.DataFrame({"id": list("wxyz"), "accepted": True, "pin_lda@rna/dna": 0.5})
    copy_with_columns(path, copy, calls, None)
    before, after = anndata.read_h5ad(path), anndata.read_h5ad(copy)
    assert list(after.obs)[3:] == ["pincom_accepted", "pincom_pin_lda@rna_dna"]
    pd.testing.assert_frame_equal(after.obs.iloc[:, :3], before.obs.iloc[:, 1:])
    assert list(after.uns) == ["note_colors"]
    assert read(copy)[0].layers == ("X", "a/b" if layout else "a")


def test_a_hidden_worksheet_is_read_only_by_name(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "book") as book:
        hidden, shown = book.add_worksheet("Old"), book.add_worksheet("New")
        for sheet, names in ((hidden, "ABC"), (shown, "Z")):
            sheet.write_row(0, 0, ["id", *names])
            sheet.write_row(1, 0, ["s1", *range(len(names))])
        shown.activate()
        hidden.hide()
    assert read(path)[1].columns.ids == ["Z"]
    assert read(path, sheet="Old")[1].columns.ids == ["A", "B", "C"]


FRAME = pd.DataFrame({"sample": ["a", "b", "c"], "donor": ["p", "p", "q"], "G": [0.5, 1.5, 2.5]})


@pytest.mark.parametrize("held", [2**24, 0])
@pytest.mark.parametrize(
    ("frame", "ids"),
    [
        (FRAME[["G"]], ["0", "1", "2"]),
        (FRAME[["G"]].set_axis(pd.RangeIndex(100, 106, 2)), ["100", "102", "104"]),
        (FRAME, ["a", "b", "c"]),
        (FRAME.set_axis([7, 2, 40]), ["a", "b", "c"]),
        (FRAME.set_index(["donor", "sample"]), ["a", "b", "c"]),
        (FRAME.assign(sample=[1, 2, 1]).set_index(["donor", "sample"]), ["p_1", "p_2", "q_1"]),
    ],
)
def test_parquet_keeps_the_ids_that_pandas_shows(tmp_path, monkeypatch, frame, ids, held):
    monkeypatch.setattr(parquet, "_HELD_VALUES", held)
    frame.to_parquet(path := tmp_path / "frame")
    matrix = read(path)[1]
    assert contents(matrix) == (ids, ["G"], [[0.5], [1.5], [2.5]])
    assert frame.size == 3 or matrix.rows.annotations["donor"] == ["p", "p", "q"]


def test_a_parquet_sheet_keeps_a_named_range_as_its_ids(tmp_path):
    sheet = pd.DataFrame({"label": ["x", "y"]}, pd.RangeIndex(11, 13, name="sample"))
    sheet.to_parquet(path := tmp_path / "sheet")
    assert labelled(tmp_path, "id,G\n12,1\n11,2\n", path).labels == ["y", "x"]


def test_an_h5ad_compressed_with_zstd_opens_in_a_fresh_process(tmp_path):
    data, path = anndata.AnnData(np.tile(COUNTS, (50, 1))), tmp_path / "cells.h5ad"
    data.write_h5ad(path, compression=hdf5plugin.FILTERS["zstd"])
    found = json.loads(output_of(*PINCOM, "inspect", path, "--json"))
    assert (found["rows"], found["maximum"]) == (200, 5)


@pytest.mark.parametrize("old", [False, True])
def test_raw_of_a_converted_seurat_object_has_its_gene_names(tmp_path, old):
    data = anndata.AnnData(COUNTS, var=pd.DataFrame(index=["A", "B", "C"]))
    data.raw = data
    data.write_h5ad(path := tmp_path / "seurat.h5ad")
    with h5py.File(path, "r+") as file:
        del file["raw/var"]
        file["raw/var/_index"] = np.array(["A", "B", "C"], dtype=h5py.string_dtype())
        if old:
            file.attrs.clear()
    assert contents(read(path, layer="raw")[1])[1:] == (["A", "B", "C"], COUNTS.tolist())
    calls = pd.DataFrame({"id": list("0123"), "accepted": True})
    copy_with_columns(path, tmp_path / "copy.h5ad", calls, None)
    assert read(tmp_path / "copy.h5ad", layer="raw")[1].columns.ids == ["A", "B", "C"]


def test_an_h5_with_every_element_that_cell_ranger_documents_is_read(tmp_path):
    values = sparse.csc_matrix(COUNTS.astype(np.int32))
    features = {
        "_all_tag_keys": ["genome", "read", "pattern", "sequence"],
        "id": ["E1", "E2", "E3", "CD3_TotalB"],
        "name": ["A", "B", "C", "CD3"],
        "feature_type": ["Gene Expression"] * 3 + ["Antibody Capture"],
        "genome": ["GRCh38"] * 3 + [""],
        **{tag: ["", "", "", "R2"] for tag in ("read", "pattern", "sequence")},
    }
    with h5py.File(path := tmp_path / "filtered_feature_bc_matrix.h5", "w") as file:
        file.attrs.update({"filetype": "matrix", "version": 2})
        for name in ("data", "indices", "indptr", "shape"):
            stored = np.array(getattr(values, name), np.uint64 if name == "shape" else np.uint32)
            file.create_dataset(f"matrix/{name}", data=stored, compression="gzip")
        file["matrix/barcodes"] = np.array(["a-1", "b-1", "c-1"], dtype="S18")
        file["matrix/features/target_sets/panel"] = [0, 2]
        for name, cells in features.items():
            file[f"matrix/features/{name}"] = np.array(cells, dtype="S")
    matrix = read(path)[1]
    assert contents(matrix) == (["E1", "E2", "E3"], ["a-1", "b-1", "c-1"], COUNTS[:3].tolist())
    assert matrix.rows.annotations == {"symbol": ["A", "B", "C"]}
