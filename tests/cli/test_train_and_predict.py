import gzip
import io
import json
import subprocess
import sys

import pandas as pd
import pytest
from click.testing import CliRunner

from pincom.cli import main
from tests.datasets.inputs import cells, write

QUERY, TRUTH = cells(12, seed=1)
QUICK = ["--members", "lda,cb", "--folds", "3", "--repeats", "1"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("commands")
    training, labels = cells(90)
    training.assign(label=labels).to_csv(folder / "train.csv")
    QUERY.to_csv(folder / "query.csv")
    return folder


@pytest.fixture(scope="module")
def run(folder):
    def run(*arguments, input=None):
        runner = CliRunner(env={"PINCOM_HOME": str(folder / "home")}, catch_exceptions=False)
        return runner.invoke(main, list(map(str, arguments)), input=input)

    assert run("train", folder / "train.csv", "--name", "cells", *QUICK).exit_code == 0
    return run


def test_training_ends_with_a_summary_and_says_which_version_is_active(run, folder):
    first, second, third = (
        run("train", folder / "train.csv", "--name", "again", *QUICK, *flags)
        for flags in ([], [], ["--promote"])
    )
    assert first.stdout == ""
    for words in ("lda", "PINCom", "70%", "80%", "90%", "95%", "again@1, which is now the active"):
        assert words in first.stderr
    assert "pincom models promote again@2" in second.stderr
    assert "again@3, which is now the active" in third.stderr


def test_calls_go_to_standard_output_and_the_rest_to_standard_error(run, folder):
    result = run("predict", "cells@1", folder / "query.csv", "--precision", "0.8")
    calls = pd.read_csv(io.StringIO(result.stdout))
    assert list(calls["id"]) == list(QUERY.index)
    assert list(calls["predicted_class"]) == list(TRUTH)
    assert {"pin_lda", "class_cb", "reason"} <= set(calls.columns)
    assert f"{calls['accepted'].sum()} of 12 rows accepted at precision 0.8" in result.stderr


def test_a_table_can_be_piped_in(run, folder):
    piped = run("predict", "cells", "-", input=QUERY.to_csv())
    assert piped.stdout == run("predict", "cells", folder / "query.csv").stdout


def test_with_no_call_accepted_the_header_is_still_written(run, folder):
    result = run("predict", "cells", folder / "query.csv", "--precision", "1", "--accepted-only")
    assert [line[:3] for line in result.stdout.splitlines()] == ["id,"]


@pytest.mark.parametrize(
    ("name", "start"),
    [
        ("a.TSV", b"id\t"),
        ("a.jsonl", b'{"id"'),
        ("a.json", b'[\n{"id"'),
        ("a.txt", b"id,"),
        ("a.2027", b"id,"),
        ("a.xlsx", b"PK"),
        ("a.parquet", b"PAR1"),
        ("a.csv.gz", b"id,"),
    ],
)
def test_the_ending_of_the_output_names_its_format(run, folder, tmp_path, name, start):
    assert run("predict", "cells", folder / "query.csv", "-o", tmp_path / name).stdout == ""
    written = (tmp_path / name).read_bytes()
    assert (gzip.decompress(written) if name.endswith(".gz") else written).startswith(start)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["predict", "nobody", "query.csv"], "nobody"),
        (["predict", "cells", "absent.csv"], "no file 'absent.csv'"),
        (["predict", "cells", "query.csv", "--precision", "90"], "--precision"),
        (["predict", "cells", "query.csv", "-o", "query.csv"], "overwrite"),
        (["predict", "cells", "query.csv", "-o", "absent/calls.csv"], "no folder"),
        (["predict", "cells", "query.csv", "--id-map", "absent.tsv"], "neither a file nor"),
        (["train", "query.csv", "--name", "x"], "--labels"),
        (["train", "train.csv", "--name", "../x"], "name"),
        (["train", "train.csv", "--name", "x", "--members", "oracle"], "oracle"),
        (["flags"], "No such command"),
    ],
)
def test_bad_input_ends_with_a_message_and_no_output(run, folder, monkeypatch, arguments, words):
    monkeypatch.chdir(folder)
    result = run(*arguments)
    assert (result.exit_code > 0, result.stdout) == (True, "")
    assert words in result.stderr


def test_inspect_reports_the_files_own_orientation_and_what_training_would_do(run, tmp_path):
    table = write(tmp_path, "gene,s1,s2,s3\nA,1,,3\nA,4,5,6\n")
    sheet = write(tmp_path, "id,kind,sex\ns1,x,f\ns2,y,f\ns3,x,m\n")
    found = json.loads(run("inspect", table, "--labels", sheet, "--json").stdout)
    assert [found[key] for key in ("rows", "columns", "missing", "maximum")] == [2, 3, 1, 6]
    assert (found["row_ids"], found["duplicate_row_ids"]) == (["A", "A"], ["A"])
    assert [(one["name"], one["side"]) for one in found["label_candidates"]] == [
        ("kind", "columns"),
        ("sex", "columns"),
    ]
    assert "--label-column" in found["label_problem"]
    settled = run(
        "inspect", table, "--labels", sheet, "--label-column", "kind", "--collapse", "sum"
    )
    assert "3 columns to classify" in settled.stdout
    assert "'x' 2, 'y' 1" in settled.stdout


@pytest.mark.parametrize(
    ("arguments", "heavy"),
    [
        (["--help"], {"numpy", "numba", "sqlalchemy", "fastapi", "sklearn", "pandas"}),
        (["inspect", "query.csv"], {"numba", "scipy", "sqlalchemy", "pandas"}),
        (["predict", "cells", "query.csv"], {"sklearn", "pandas", "pyarrow", "fastapi", "alembic"}),
    ],
    ids=["help", "inspect", "predict"],
)
@pytest.mark.usefixtures("run")
def test_a_command_imports_only_what_it_needs(folder, monkeypatch, arguments, heavy):
    monkeypatch.setenv("PINCOM_HOME", str(folder / "home"))
    command = [sys.executable, "-X", "importtime", "-c", "from pincom.cli import main; main()"]
    finished = subprocess.run(
        [*command, *arguments], cwd=folder, capture_output=True, text=True, check=True
    )
    imported = {line.rpartition("|")[2].strip() for line in finished.stderr.splitlines()}
    assert imported & {"click", *heavy} == {"click"}
