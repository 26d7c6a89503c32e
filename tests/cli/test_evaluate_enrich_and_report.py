import io
import json
import os
import re
from functools import partial

import anndata
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from python_calamine import CalamineWorkbook

from pincom.cli import main
from tests.blobs import blobs

QUICK = ["--members", "lda,cb", "--folds", "3", "--repeats", "1"]
CLASSES = np.array(["cycle", "ribosome", "splicing"])


def genes(rows, seed, prefix):
    x, y = blobs(rows, separation=1.3, seed=seed)
    frame = pd.DataFrame(x.round(4), [f"{prefix}{n}" for n in range(rows)], list("ABCDEFGH"))
    return frame.rename_axis("id").assign(label=CLASSES[y])


KNOWN, NEW = genes(90, 0, "K"), genes(60, 1, "N")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("studies")
    pd.concat([KNOWN, NEW.assign(label="")]).to_csv(folder / "genes.csv")
    pd.concat([KNOWN, NEW]).to_csv(folder / "all.csv")
    KNOWN.assign(group=np.arange(90) // 30).to_csv(folder / "cohorts.csv")
    NEW.to_csv(folder / "new.csv")
    sets = pd.concat([KNOWN, NEW]).groupby("label").groups
    lines = ("\t".join([f"{name} set", "na", *ids]) + "\n" for name, ids in sets.items())
    (folder / "sets.gmt").write_text("".join(lines))
    return folder


@pytest.fixture(scope="module")
def run(folder):
    def run(*arguments, ok=True, home="home"):
        runner = CliRunner(env={"PINCOM_HOME": str(folder / home)}, catch_exceptions=False)
        with pytest.MonkeyPatch.context() as patch:
            patch.chdir(folder)
            result = runner.invoke(main, list(map(str, arguments)))
        assert (result.exit_code == 0) == ok, result.stderr
        return result

    run("train", "genes.csv", "--name", "genes", *QUICK)
    run("train", "all.csv", "--name", "twin", *QUICK)
    run("predict", "genes", "genes.csv", "--precision", 0.8, "-o", "calls.csv")
    return run


def table(result):
    return pd.read_csv(io.StringIO(result.stdout))


def read_workbook(path):
    book = CalamineWorkbook.from_path(path)
    header, *rows = book.get_sheet_by_name("enrichment", load_merged_cells=False).to_python()
    return pd.DataFrame(rows, columns=header)


def test_a_model_is_judged_by_the_calls_that_predict_makes(run):
    asked = ("--precision", 0.8)
    found = json.loads(run("evaluate", "new.csv", "--model", "genes", "--json", *asked).stdout)
    calls = table(run("predict", "genes", "new.csv", *asked))
    right = calls.predicted_class.to_numpy() == NEW.label.to_numpy()
    assert (found["rows"], found["accuracy"]) == (60, right.mean())
    assert found["accepted"]["accepted"] == calls.accepted.sum() > 0
    assert found["accepted"]["precision"] == right[calls.accepted].mean()


def test_rows_that_the_model_was_trained_on_are_left_out(run):
    mixed = run("evaluate", "all.csv", "--model", "genes")
    assert "90 row(s) were left out" in mixed.stderr
    assert mixed.stdout == run("evaluate", "new.csv", "--model", "genes").stdout
    own = run("evaluate", "genes.csv", "--model", "genes")
    assert "NOT held out" in " ".join(own.stdout.split())
    assert "Estimates for 60 unlabelled rows" in own.stdout
    figures = json.loads(run("evaluate", "genes.csv", "--model", "genes", "--json").stdout)
    card = json.loads(run("models", "show", "genes", "--json").stdout)["card"]
    assert figures["accuracy"] == pytest.approx(card["accuracy"])


def test_a_model_is_judged_alike_on_other_spellings_of_its_classes(run, folder):
    NEW.assign(label=NEW.label.str.swapcase() + "_").to_csv(folder / "respelt.csv")
    respelt = run("evaluate", "respelt.csv", "--model", "genes")
    assert respelt.stdout == run("evaluate", "new.csv", "--model", "genes").stdout


def test_a_transposed_test_table_with_a_sheet_gives_the_same_figures(run, folder):
    NEW.drop(columns="label").T[::-1].to_csv(folder / "turned.tsv", sep="\t")
    NEW.label[::-1].to_csv(folder / "sheet.csv")
    turned = run("evaluate", "turned.tsv", "--labels", "sheet.csv", "--model", "genes")
    assert turned.stdout == run("evaluate", "new.csv", "--model", "genes").stdout


def test_double_cross_validation_can_be_stored_and_is_then_what_the_report_shows(run, folder):
    flags = [*QUICK, "--outer-folds", 3, "--save-as", "nested", "-o", "nested.json"]
    assert "Saved nested@1. It is active." in run("evaluate", "genes.csv", *flags).stderr
    found = json.loads((folder / "nested.json").read_text())
    names = [one["name"] for one in found["methods"]]
    assert names == ["PINCom", "lda", "cb", "Vote", "Stack 1", "Stack 2", "Mean"]
    assert found["unlabelled"]["rows"] == 60
    assert not list((folder / "home" / "evaluations").iterdir())
    plain, nested = (table(run("predict", name, "new.csv")) for name in ("genes", "nested"))
    assert plain.drop(columns="pic").equals(nested.drop(columns="pic"))
    assert not plain.pic.equals(nested.pic)
    page = run("report", "nested").stdout
    assert found["basis"] in page
    assert f"{found['accuracy']:.1%} of the rows" in page


def test_each_cohort_is_left_out_in_turn(run):
    flags = [*QUICK, "--leave-cohort-out", "--json"]
    found = json.loads(run("evaluate", "cohorts.csv", *flags).stdout)
    assert {one["name"]: one["rows"] for one in found["cohorts"]} == {"0": 30, "1": 30, "2": 30}


def test_enrichment_finds_the_model_and_leaves_out_its_training_genes(run):
    result = run("enrich", "calls.csv", "--gene-sets", "sets.gmt")
    found = table(result)
    assert "are those of genes@1" in result.stderr
    assert "twin" not in result.stderr
    assert set(found.background) == {60}
    assert not found.genes.str.contains("K").any()
    best = found.groupby("predicted_class").first()
    assert best.gene_set.to_dict() == {name: f"{name} set" for name in CLASSES}
    assert (best.fdr < 1e-4).all()


def test_enrichment_without_the_model_of_the_predictions_must_be_asked_for(run, folder):
    command = ("enrich", "calls.csv", "--gene-sets", "sets.gmt")
    assert "--no-model" in run(*command, home="nowhere", ok=False).stderr
    result = run(*command, "--no-model", home="nowhere")
    assert "NO training genes were left out" in result.stderr
    assert set(table(result).background) == {150}
    assert not (folder / "nowhere").exists()


@pytest.mark.parametrize(
    "ending", ["tsv", "json", "jsonl", "xlsx", "parquet", "csv.gz", "json.gz", "jsonl.gz"]
)
def test_enrichment_reads_each_format_of_predictions(run, ending):
    run("predict", "genes", "genes.csv", "--precision", 0.8, "-o", f"calls.{ending}")
    other, plain = (run("enrich", f"calls.{e}", "--gene-sets", "sets.gmt") for e in (ending, "csv"))
    assert other.stdout == plain.stdout


def test_enrichment_reads_an_annotated_h5ad(run, folder):
    values = pd.concat([KNOWN, NEW]).drop(columns="label")
    anndata.AnnData(values).write_h5ad(folder / "genes.h5ad")
    run("predict", "genes", "genes.h5ad", "--precision", 0.8, "-o", "calls.h5ad")
    other, plain = (run("enrich", f"calls.{e}", "--gene-sets", "sets.gmt") for e in ("h5ad", "csv"))
    assert other.stdout == plain.stdout


def test_enrichment_says_why_it_cannot_read_a_gzipped_workbook(run):
    run("predict", "genes", "genes.csv", "-o", "calls.xlsx.gz")
    refusal = run("enrich", "calls.xlsx.gz", "--gene-sets", "sets.gmt", ok=False)
    assert "Decompress it first" in refusal.stderr


@pytest.mark.parametrize(
    ("ending", "read"),
    [
        ("csv.gz", pd.read_csv),
        ("tsv", pd.read_table),
        ("jsonl", partial(pd.read_json, lines=True, precise_float=True)),
        ("xlsx", read_workbook),
        ("parquet", pd.read_parquet),
    ],
)
def test_enrichment_writes_what_the_ending_names_with_its_smallest_p_values(
    run, folder, ending, read
):
    command = ("enrich", "calls.csv", "--gene-sets", "sets.gmt")
    run(*command, "-o", f"found.{ending}")
    plain, found = table(run(*command)), read(folder / f"found.{ending}")
    assert list(found.columns) == list(plain.columns)
    assert plain.p_value.min() < 1e-8
    np.testing.assert_allclose(found.p_value, plain.p_value, rtol=1e-6)


def test_enrichment_reads_gene_sets_from_a_pipe(run, folder):
    reader, writer = os.pipe()
    os.write(writer, (folder / "sets.gmt").read_bytes())
    os.close(writer)
    piped = run("enrich", "calls.csv", "--gene-sets", f"/dev/fd/{reader}")
    os.close(reader)
    assert piped.stdout == run("enrich", "calls.csv", "--gene-sets", "sets.gmt").stdout


def test_enrichment_takes_a_gaf_and_an_id_map(run, folder):
    ids = [*KNOWN.index, *NEW.index]
    (folder / "map.csv").write_text("id,symbol\n" + "".join(f"{n},SYM{n}\n" for n in ids))
    ribosomal = NEW.index[NEW.label == "ribosome"]
    cells = ["DB", "P{0}", "SYM{0}", "", "GO:0006412", "REF", "IDA", "", "P", *[""] * 8]
    lines = ("\t".join(cells).format(name) + "\n" for name in ribosomal)
    (folder / "go.gaf").write_text("!gaf-version: 2.2\n" + "".join(lines))
    assert "--id-map" in run("enrich", "calls.csv", "--gene-sets", "go.gaf", ok=False).stderr
    found = table(run("enrich", "calls.csv", "--gene-sets", "go.gaf", "--id-map", "map.csv"))
    best = found.sort_values("fdr").iloc[0]
    assert (best.predicted_class, best.set_size, best.background) == ("ribosome", 20, 60)


def test_the_report_takes_in_a_comparison_an_enrichment_and_other_rows(run, folder):
    run(
        "compare",
        "genes.csv",
        "--members",
        "knn_3,cb",
        "--runs",
        2,
        "--hierarchy",
        "sets.gmt",
        "-o",
        "methods.json",
    )
    run("enrich", "calls.csv", "--gene-sets", "sets.gmt", "-o", "sets.json.gz")
    added = [
        "--comparison",
        "methods.json",
        "--enrichment",
        "sets.json.gz",
        "--unlabelled",
        "all.csv",
    ]
    run("report", "genes", "-o", "report.html", "--export", "parts", *added)
    page = (folder / "report.html").read_text(encoding="utf-8")
    for words in ("Learning curves", "Does combining help?", "ribosome set", "150 unlabelled rows"):
        assert words in page
    linked = set(re.findall(r'download="([^"]+)"', page))
    assert {file.name for file in (folder / "parts").iterdir()} == linked > {"learning_curves.svg"}


@pytest.mark.parametrize(
    ("command", "source", "name"),
    [
        ("evaluate {} --model genes -o {}.txt", "new.csv", "classes.csv"),
        ("report genes --unlabelled {} -o {}.html", "new.csv", "unlabelled.csv"),
        ("enrich {} --gene-sets sets.gmt -o {}.csv", "calls.csv", "enrichment_best.csv"),
        ("compare {} --members cb --runs 2 --no-questions -o {}.txt", "new.csv", "times.csv"),
    ],
)
def test_nothing_is_written_if_an_exported_file_would_replace_an_input(
    run, folder, tmp_path, command, source, name
):
    content = (folder / source).read_bytes()
    (tmp_path / name).write_bytes(content)
    arguments = command.format(tmp_path / name, tmp_path / "result").split()
    assert "would overwrite it" in run(*arguments, "--export", tmp_path, ok=False).stderr
    assert {file.name: file.read_bytes() for file in tmp_path.iterdir()} == {name: content}


def test_an_exported_file_may_be_the_result_only_where_both_are_the_same_table(run, tmp_path):
    command = ("enrich", "calls.csv", "--gene-sets", "sets.gmt")
    exporting = (*command, "--export", tmp_path, "-o")
    refusal = run(*exporting, tmp_path / "enrichment_best.csv", ok=False)
    assert "would overwrite it" in refusal.stderr
    run(*exporting, tmp_path / "enrichment.csv")
    assert (tmp_path / "enrichment.csv").read_text() == run(*command).stdout


def test_an_exported_file_cannot_reach_the_registry_through_a_link(run, folder, tmp_path):
    (tmp_path / "classes.csv").symlink_to(folder / "home" / "pincom.db")
    refusal = run("report", "genes", "--export", tmp_path, ok=False)
    assert "belongs to the registry" in refusal.stderr


def test_a_comparison_prints_its_tables_and_answers(run):
    text = run(
        "compare", "new.csv", "--runs", 2, "--no-questions", "--hierarchy", "sets.gmt"
    ).stdout
    for words in ("knn_cosine_25", "Learning curves", "predict, ms", "level 1"):
        assert words in text
    assert "combining" not in text


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("evaluate new.csv --model genes --paper-repeats", "--paper-repeats cannot apply"),
        ("evaluate new.csv --model genes --save-as x", "leave out --model"),
        ("evaluate new.csv --model nothing", "nothing"),
        ("evaluate new.csv --members lda --leave-cohort-out", "two or more groups"),
        ("evaluate new.csv -o new.csv", "would overwrite it"),
        ("evaluate new.csv --report missing/report.html", "no folder"),
        ("evaluate new.csv -o out.csv", "--export FOLDER"),
        ("evaluate new.csv --report out.pdf", "End the name in .html"),
        ("evaluate new.csv -o same.txt --report same.txt", "would overwrite it"),
        ("evaluate new.csv --allow-other-scale", "add --model"),
        ("evaluate new.csv --export home/versions/figures", "belongs to the registry"),
        ("evaluate new.csv --export new.csv/figures", "Not a directory"),
        ("compare new.csv -o out.html", "--report FILE"),
        ("enrich calls.csv --gene-sets sets.gmt --json -o out.csv", "json was asked for"),
        ("enrich calls.csv --gene-sets sets.gmt --model genes --no-model", "Give one"),
        ("report genes -o out.pdf", "End the name in .html"),
        ("compare new.csv --train-percent 75", "multiple of 10"),
        ("enrich new.csv --gene-sets sets.gmt", "that `pincom predict` wrote"),
        ("enrich calls.csv --gene-sets missing.gmt", "no file"),
        ("enrich calls.csv --gene-sets sets.gmt --model twin", "No scored gene is left"),
        ("report genes --enrichment calls.csv", "pincom enrich --json"),
        ("report genes --precision nan", "above 0"),
    ],
)
def test_a_mistake_is_named(run, command, words):
    assert words in run(*command.split(), ok=False).stderr


def test_a_report_falls_back_to_a_precision_that_the_model_reaches(run, folder):
    KNOWN[:18].to_csv(folder / "few.csv")
    run("train", "few.csv", "--name", "few", *QUICK, home="few")
    card = json.loads(run("models", "show", "few", "--json", home="few").stdout)["card"]
    asked = int(re.search(r"precision of (\d+)%", run("report", "few", home="few").stdout)[1])
    assert asked <= 100 * card["reachable_precision"] < asked + 5 <= 90
