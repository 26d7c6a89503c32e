"""Files as pipelines write them give what their clean twins give."""

import gzip
import shutil
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.io import mmwrite

from pincom.datasets import limits
from pincom.datasets.features import FeatureFinder
from pincom.datasets.files import InputFiles
from pincom.datasets.query import file_query, open_query
from pincom.datasets.text import lines
from pincom.schemas.options import BatchOptions, TrainOptions
from pincom.workflows.train import fit_files
from tests.datasets.inputs import (
    QUICK,
    cells,
    contents,
    labelled,
    predict_frame,
    predictor,
    read,
    refused,
    write,
)

SYMBOLS = ["CD99", "TBCE", "TBCE-1", "HLA-A", "ALB", "MYC", "TP53", "EGFR", "CD4", "CD8A"]
ENSEMBL = [f"ENSG{at:011}" for at in range(1, 11)]
VALUES = np.random.default_rng(0).poisson(np.geomspace(3, 3000, 10), (30, 10)) + 1
QUERY = pd.DataFrame(VALUES[:3].T, pd.Index(SYMBOLS, name="gene"), ["s1", "s2", "s3"])


@cache
def finder(index="symbol", other=None, factor=1):
    """Of a model of counts whose features are `index`, with `other` beside them in its file."""
    names = {"symbol": SYMBOLS, "gene_id": ENSEMBL}
    table = pd.DataFrame(VALUES.T * factor, pd.Index(names[index], name="id")).add_prefix("t")
    if other:
        table.insert(0, other, [name.removesuffix("-1") for name in names[other]])
    sheet = "id,label\n" + "".join(f"t{at},{'ab'[at % 2]}\n" for at in range(30))
    with TemporaryDirectory() as folder:
        files = InputFiles(write(Path(folder), table.to_csv()), write(Path(folder), sheet))
        content = fit_files(files, TrainOptions(**QUICK))
    return FeatureFinder(content.scorer, content.dataset.recipe)


def aligned(path, model=None, **options):
    """The values that the model would score, and what is said of them."""
    model, files, options = model or finder(), InputFiles(path), BatchOptions(**options)
    query = file_query(model, open_query(model, files, options), files, options)
    return query.whole().values.tolist(), " ".join(query.notes())


def saved(folder, table, form):
    path = folder / "table"
    table.to_parquet(path) if form == "parquet" else table.to_csv(path)
    return path


@pytest.mark.parametrize("form", ["csv", "parquet"])
@pytest.mark.parametrize("turned", [False, True])
@pytest.mark.parametrize(
    "names",
    [
        ["N_unmapped", "N_multimapping", "N_noFeature", "N_ambiguous"],
        ["__no_feature", "__too_low_aQual"],
        ["no_feature", "ambiguous", "not_aligned", "alignment_not_unique"],
        ["X__no_feature", "N-unmapped"],
    ],
)
def test_counters_are_no_genes_on_either_side(tmp_path, names, turned, form):
    table = pd.concat([pd.DataFrame(10**6, names, QUERY.columns), QUERY]).rename_axis("id")
    source, matrix = read(saved(tmp_path, table.T.rename_axis("id") if turned else table, form))
    assert contents(matrix.transposed() if turned else matrix) == (
        SYMBOLS,
        ["s1", "s2", "s3"],
        QUERY.to_numpy().tolist(),
    )
    assert names[0] in " ".join(source.notes)


def test_a_row_of_labels_outlasts_the_columns_that_are_left_out(tmp_path, monkeypatch):
    monkeypatch.setattr(lines, "FIRST_CHUNK_BYTES", 16)
    monkeypatch.setattr(lines, "CHUNK_BYTES", 16)
    table = "id,a,Detection Pval,b,Detection Pval\nG1,1,0,2,0\nG2,3,0,4,0\nlabel,x,,y,\n"
    dataset = labelled(tmp_path, table)
    assert (dataset.ids, dataset.labels) == (["a", "b"], ["x", "y"])


@pytest.mark.parametrize(
    "header",
    [
        "{s}.AVG_Signal,{s}.Detection Pval",
        "AVG_Signal-{s},Detection-{s}",
        "{s},Detection Pval",
        "{s},{s}_pval",
        "{s}.AVG_Signal,{s}.BEAD_STDERR",
        "{s}_count,{s}_FPKM",
    ],
)
def test_further_columns_of_a_sample_are_no_samples(tmp_path, header):
    top = ",".join(header.format(s=name) for name in QUERY)
    body = "".join(f"{g},{','.join(f'{v},0.01' for v in row)}\n" for g, row in QUERY.iterrows())
    path = write(tmp_path, f"PROBE_ID,{top}\n{body}")
    values, said = aligned(path)
    assert values == VALUES[:3].tolist()
    assert "left out" in said
    assert labelled(tmp_path, path, "id,label\ns1,x\ns2,y\ns3,x\n").labels == ["x", "y", "x"]


def test_features_that_are_only_named_like_quantities_stay(tmp_path):
    for names in (["length", "count", "width"], ["wbc_count", "rbc_count"], ["PVALB", "CPM"]):
        table = f"id,{','.join(names)}\na,{','.join('1' * len(names))}\n"
        assert read(write(tmp_path, table))[1].columns.ids == names


@pytest.mark.parametrize(
    ("program", "header", "line"),
    [
        ("salmon", "Name Length EffectiveLength TPM NumReads", "{g} 900 800.5 7.5 {n}"),
        ("kallisto", "target_id length eff_length est_counts tpm", "{g} 900 800.5 {n} 7.5"),
        (
            "RSEM",
            "gene_id transcript_id(s) length effective_length expected_count TPM FPKM",
            "{g} t1,t{g} 900 800.5 {n} 7.5 6.5",
        ),
        (
            "STAR",
            "gene_id gene_type unstranded stranded_first stranded_second tpm_unstranded",
            "{g} lncRNA {n} 1 2 7.5",
        ),
    ],
)
def test_a_quantifiers_file_is_one_sample(tmp_path, program, header, line):
    rows = [header, *(line.format(g=gene, n=count) for gene, count in QUERY["s1"].items())]
    path = write(tmp_path, "\n".join(rows).replace(" ", "\t"))
    assert aligned(path)[0] == VALUES[:1].tolist()
    with refused("several_quantities", program, "--ignore-columns"):
        aligned(path, finder(factor=0.37))
    others = ["NumReads", "est_counts", "expected_count", "FPKM", "unstranded"]
    assert aligned(path, finder(factor=0.37), ignore_columns=others)[0] == [[7.5] * 10]


@pytest.mark.parametrize(
    ("top", "line", "samples"),
    [
        ("", "{g}\t{0}", 1),
        ("", "{g}\t{0}\t", 1),
        ("", "{e}\t{g}\t{0}", 1),
        ("", "{g}\t{0}\t{1}\t{2}", 3),
        ("N_unmapped\t5\t5\t5\nN_noFeature\t1\t9\t2\n", "{g}\t{0}\t0\t1", 1),
    ],
)
def test_a_first_line_of_a_gene_and_its_counts_is_data(tmp_path, top, line, samples):
    rows = zip(SYMBOLS, ENSEMBL, VALUES.T, strict=True)
    table = top + "".join(line.format(*counts, g=g, e=e) + "\n" for g, e, counts in rows)
    assert aligned(write(tmp_path, table))[0] == VALUES[:samples].tolist()


@pytest.mark.parametrize(
    "copy", ["ENSG00000000001.15_PAR_Y", "ENSGR0000000001.15", "ENSG00000292348"]
)
def test_a_par_y_copy_is_left_out_only_if_it_is_empty(tmp_path, copy):
    table = QUERY.reset_index().set_axis(pd.Index(ENSEMBL, name="id")).to_csv()
    assert aligned(write(tmp_path, f"{table}{copy},CD99,0,0,0\n"))[0] == VALUES[:3].tolist()
    with refused("duplicate_features", "CD99"):
        aligned(write(tmp_path, f"{table}{copy},CD99,0,4,0\n"))


def test_among_symbols_alone_only_a_pseudoautosomal_genes_empty_repeat_is_a_copy(tmp_path):
    assert aligned(write(tmp_path, f"{QUERY.to_csv()}CD99,0,0,0\n"))[0] == VALUES[:3].tolist()
    with refused("duplicate_features", "ALB"):
        aligned(write(tmp_path, f"{QUERY.to_csv()}ALB,0,0,0\n"))


def test_a_gcts_description_is_used_where_it_matches_better(tmp_path):
    table = QUERY.rename_axis("Description").reset_index().set_axis(pd.Index(ENSEMBL, name="Name"))
    path = write(tmp_path, "#1.2\n10\t3\n" + table.to_csv(sep="\t"))
    assert aligned(path)[0] == aligned(path, finder("gene_id"))[0] == VALUES[:3].tolist()


@pytest.mark.parametrize(
    ("model", "names"),
    [
        (("gene_id", "symbol"), SYMBOLS),
        (("gene_id", "symbol"), [name.removesuffix("-1") for name in SYMBOLS]),
        (("symbol", "gene_id"), [f"{name}.7" for name in ENSEMBL]),
        (("symbol",), [name.removesuffix("-1") for name in SYMBOLS]),
    ],
)
def test_a_model_knows_both_names_of_a_gene_and_tells_repeats_apart(tmp_path, model, names):
    path = saved(tmp_path, QUERY.set_axis(pd.Index(names, name="id")), "csv")
    assert aligned(path, finder(*model))[0] == VALUES[:3].tolist()


def test_aliquots_take_their_patients_label_unless_normal_and_are_grouped(tmp_path):
    aliquots = ["A1-0001-01A", "A1-0001-06A", "A1-0001-11A", "A1-0002-01B", "A1-0003-01A"]
    table = f"gene,{','.join(f'TCGA-{one}-11R-A144-07' for one in aliquots)}\nG,1,2,3,4,5\n"
    sheet = "bcr_patient_barcode,label\nTCGA-A1-0001,x\nTCGA-A1-0002,y\nTCGA-A1-0003,x\n"
    dataset = labelled(tmp_path, table, sheet)
    assert dataset.labels == ["x", "x", "", "y", "x"]
    assert [dataset.groups.count(group) for group in dataset.groups[:3]] == [3, 3, 3]
    assert "normal sample" in " ".join(dataset.notes)


def matrix_market(folder, names, turned=False, header="", values=VALUES[:3]):
    matrix, genes, barcodes = (folder / name for name in names)
    mmwrite(folder / "plain.mtx", sparse.coo_matrix(values if turned else values.T))
    (folder / "plain.mtx").rename(matrix)
    genes.write_text(header + "".join(f"{name}\n" for name in SYMBOLS))
    barcodes.write_text(header + "".join(f"c{at}\n" for at in range(len(values))))
    return folder


@pytest.mark.parametrize("turned", [False, True])
@pytest.mark.parametrize(
    ("names", "header"),
    [
        (["GSM1_matrix_d1.mtx", "GSM1_features_d1.tsv", "GSM1_barcodes_d1.tsv"], ""),
        (["GSM1_Tcells.mtx", "GSE9_genes.tsv", "GSM1_Tcells_barcodes.tsv"], ""),
        (["cells_x_genes.mtx", "cells_x_genes.genes.txt", "cells_x_genes.barcodes.txt"], ""),
        (["counts.mtx", "var.csv", "obs.csv"], "name\n"),
        (["X.mtx", "gene_names.txt", "cell_names.txt"], ""),
    ],
)
def test_the_lists_of_a_matrix_are_found_by_kind_and_size(tmp_path, names, header, turned):
    (folder := tmp_path / "run").mkdir()
    matrix_market(folder, names, turned, header)
    packed = Path(shutil.make_archive(str(tmp_path / "upload"), "zip", tmp_path, "run"))
    for path in (folder, packed, folder / names[0]):
        assert contents(read(path)[1]) == (SYMBOLS, ["c0", "c1", "c2"], VALUES[:3].T.tolist())


def test_a_matrix_is_refused_where_sizes_or_names_leave_a_doubt(tmp_path):
    matrix_market(tmp_path, ["X.mtx", "genes.txt", "cells.txt"], values=VALUES[:10])
    with refused("ambiguous_orientation"):
        read(tmp_path)
    (tmp_path / "cells.txt").rename(tmp_path / "a_barcodes.txt")
    shutil.copy(tmp_path / "a_barcodes.txt", tmp_path / "b_barcodes.txt")
    with refused("missing_file", "a_barcodes", "b_barcodes"):
        read(tmp_path)


def test_an_unfiltered_matrix_loses_the_barcodes_that_were_never_seen(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_COLUMNS", 20)
    values = VALUES * (np.arange(30) % 10 == 0)[:, None]
    matrix_market(tmp_path, ["matrix.mtx", "features.tsv", "barcodes.tsv"], values=values)
    source, matrix = read(tmp_path)
    assert contents(matrix) == (SYMBOLS, ["c0", "c10", "c20"], VALUES[::10].T.tolist())
    assert "27 barcodes" in source.notes[0]


def test_latin_1_in_geos_prose_does_not_refuse_the_file(tmp_path):
    series = (
        b'!Series_title\t"5 \xb5M"\n!Sample_characteristics_ch1\t"k: a"\t"k: b"\n'
        b"!series_matrix_table_begin\nID_REF\tGSM1\tGSM2\np1\t1\t2\n!series_matrix_table_end\n"
    )
    table = b"ID\tGene title\tGene symbol\np1\tM\xfcller\tALB\n"
    annot = b"^Annotation\n!platform_table_begin\n" + table + b"!platform_table_end\n"
    for id_map in (annot, b"#ID = probe\n" + table):
        files = write(tmp_path, gzip.compress(series)), None, write(tmp_path, id_map)
        dataset = labelled(tmp_path, *files, label_column="k")
        assert (dataset.features, dataset.labels) == (["ALB"], ["a", "b"])


@pytest.mark.parametrize(
    "units", [",TPM,TPM", "units,a,b", "id,(mg/dl),[%]", ",log2 CPM,ng/ml", ",-,bp"]
)
def test_a_row_of_units_is_skipped_and_n_a_is_missing(tmp_path, units):
    source, matrix = read(write(tmp_path, f"id,A,B\n{units}\ns1,1,2\ns2,n/a,N/A\n"))
    assert contents(matrix) == (["s1", "s2"], ["A", "B"], [[1, 2], [None, None]])
    assert "units" in source.notes[0]


@pytest.mark.parametrize(
    "id_map",
    [
        "\ufeffProbe;Symbol\r\np1;ALB\r\n;\r\np2;MYC\r\n",
        "My probes,\n,\nprobe,symbol\n p1 , ALB \np2,MYC\np3,#N/A\n",
        '"","probe","symbol"\n"1","p1","ALB"\n"2","p2","MYC"\n"3","p3",NA\n',
        '"","from","to"\n"1","p1","ALB"\n"2","p2","MYC"\n"3","p3",NA\n',
        "probe,gene,,\np1,ALB,,\np2,MYC,,\np3,n/a,,\n",
        "from,to,,\np1,ALB,,\np2,MYC,,\np3,nan,,\n",
        "Gene stable ID\tGene name\nP1\tALB\nP2\tMYC\nP2\tMYC\nP3\t\n",
        "ALB p1\nMYC p2\n",
    ],
)
def test_an_id_map_is_read_as_people_save_it(tmp_path, id_map):
    table = "id,label,p1,p2,p3\na,x,1,2,3\nb,y,4,5,6\n"
    assert labelled(tmp_path, table, None, id_map).features == ["ALB", "MYC"]


@pytest.mark.parametrize("turned", [False, True])
def test_a_refusal_for_no_overlap_shows_the_genes_on_whichever_side_they_are(turned):
    query = cells(3)[0].set_axis([f"probe{at}" for at in range(16)], axis=1)
    side = "rows" if turned else "columns"
    with refused("unknown_features", f"'probe4' and 11 more in its {side}"):
        predict_frame(predictor(), query.T if turned else query, BatchOptions())


def test_two_genomes_that_fit_alike_are_named_when_the_genes_are_rows(tmp_path):
    both = pd.concat([QUERY.add_prefix(genome, axis=0) for genome in ("GRCh38_", "hg19___")])
    with refused("ambiguous_feature", "GRCh38", "hg19"):
        aligned(saved(tmp_path, both, "csv"))


@pytest.mark.parametrize("stored", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("empty", [1, 3])
def test_a_row_without_values_is_blamed_and_the_features_are_not(empty, stored):
    values = cells(3)[0].to_numpy(copy=True)
    values[:empty] = np.nan
    prediction = predictor().of_array(stored(values), BatchOptions())
    list(prediction.tables())
    [warning] = prediction.input_warnings()
    assert warning.startswith(f"{empty} row(s) get no call, as all their values")


def test_a_training_table_without_values_is_not_blamed_on_its_labels(tmp_path):
    with refused("empty_table", "values of the labelled rows are missing"):
        labelled(tmp_path, "id,label,A,B\na,x,,NA\nb,y,,\nc,,1,2\n")
