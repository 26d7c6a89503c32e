"""No command loses an earlier output, an input or the registry."""

import shutil
import signal
import stat
import subprocess
import sys

import anndata
import pytest
from click.testing import CliRunner

from pincom.cli import main
from tests.datasets.inputs import cells
from tests.harness.processes import PINCOM, Program, clean_environment, wait_for, with_mount


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("guards")
    training, labels = cells(90)
    training.assign(label=labels).to_csv(folder / "train.csv")
    query = cells(1500, seed=1)[0]
    query.to_csv(folder / "in.csv")
    anndata.AnnData(query).write_h5ad(folder / "in.h5ad")
    for name in ("tmp", "out"):
        (folder / name).mkdir()
    runner = CliRunner(env={"PINCOM_HOME": str(folder / "models")})
    arguments = ["train", str(folder / "train.csv"), "--name", "m", "--members", "lda,cb"]
    assert runner.invoke(main, arguments).exit_code == 0
    return folder


@pytest.fixture
def folder(trained, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(trained, tmp_path / "work"))
    return tmp_path / "work"


def run(command, **variables):
    runner = CliRunner(env={"PINCOM_HOME": "models", **variables}, catch_exceptions=False)
    return runner.invoke(main, command.split())


def shell(script, launcher=(), program=PINCOM):
    """In `script`, "$@" is pincom."""
    command = [*launcher, "bash", "-c", script, "-", *program]
    environment = clean_environment(TMPDIR="tmp")
    return subprocess.run(command, env=environment, capture_output=True, text=True)


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def signalled(number):
    """A pincom that gets a signal when it has written its first rows."""
    script = f"""
import os, signal
from pincom.cli import main
from pincom.workflows import predict
signal.signal(signal.SIGINT, signal.default_int_handler)
write_calls = predict.write_calls
def interrupted(blocks):
    yield from blocks
    os.kill(os.getpid(), {int(number)})
predict.write_calls = lambda blocks, *rest: write_calls(interrupted(blocks), *rest)
main()
"""
    return [sys.executable, "-c", script]


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("predict m in.csv -o", "a.csv.gz"),
        ("predict m in.csv -o", "a.xlsx"),
        ("predict m in.csv -o", "a.parquet"),
        ("predict m in.h5ad -o", "a.h5ad"),
        ("report m -o", "a.html"),
        ("report m --export out -o", "classes.html"),
        ("evaluate train.csv --model m -o", "a.json"),
        ("backup", "a.zip"),
    ],
)
@pytest.mark.usefixtures("folder")
def test_a_full_disk_spares_the_earlier_file(command, name):
    done = shell(
        f'echo old > out/{name}; "$@" {command} out/{name}; echo $? $(find out tmp) $(cat out/*)',
        with_mount("-t tmpfs -o size=12k none out"),
    )
    assert done.stdout == f"1 out out/{name} tmp old\n"
    assert "Traceback" not in done.stderr
    assert done.stderr.splitlines()[-1].startswith("Error: Cannot write out/")
    assert done.stderr.endswith("Free some space, or write to another disk.\n")


def test_a_disk_that_fills_while_an_h5ad_is_annotated_does_not_crash_hdf5(folder):
    room = (folder / "in.h5ad").stat().st_size + 8192
    script = '"$@" predict m in.h5ad -o out/a.h5ad; echo $? $(ls -A out)'
    done = shell(script, with_mount(f"-t tmpfs -o size={room} none out"))
    assert (done.stdout, "Traceback" in done.stderr) == ("1\n", False)
    assert "Cannot write out/a.h5ad: No space left" in done.stderr


@pytest.mark.parametrize("table", ["in.csv", "- < in.csv"])
@pytest.mark.usefixtures("folder")
def test_a_full_tmpdir_is_named(table):
    script = f'"$@" predict m {table}; echo $? $(ls -A tmp)'
    done = shell(script, with_mount("-t tmpfs -o size=12k none tmp"))
    assert (done.stdout, done.stderr.endswith("set TMPDIR.\n")) == ("1\n", True)


@pytest.mark.parametrize(
    ("number", "name"),
    [(signal.SIGTERM, "a.csv.gz"), (signal.SIGHUP, "a.parquet"), (signal.SIGINT, "a.xlsx")],
)
def test_a_signal_spares_the_earlier_file_and_leaves_no_other(folder, number, name):
    (folder / name).write_text("old")
    before = contents(folder)
    done = shell(f'exec "$@" predict m - -o {name} < in.csv', program=signalled(number))
    assert (done.returncode, contents(folder)) == (-number, before)
    assert f"Stopped by {number.name}. Nothing was written to {name}." in done.stderr


def test_sigterm_ends_a_long_training_and_removes_its_copy_of_the_input(folder):
    script = 'exec "$@" evaluate - --paper-repeats -o a.json < train.csv'
    command = ["bash", "-c", script, "-", *PINCOM]
    with Program(command, clean_environment(TMPDIR="tmp"), log := folder / "log") as program:
        wait_for(lambda: " of " in log.read_text(), "the first fold")
        assert program.stop() == -signal.SIGTERM
    assert "Nothing was written to a.json" in log.read_text()
    assert not list((folder / "tmp").iterdir())


def test_nohup_still_keeps_a_command_running(folder):
    done = shell('nohup "$@" predict m in.csv -o a.csv', program=signalled(signal.SIGHUP))
    assert (done.returncode, len((folder / "a.csv").read_text().splitlines())) == (0, 1501)


def test_the_next_run_removes_what_a_killed_one_left(folder):
    (folder / "a.xlsx").write_text("old")
    before = set(contents(folder))
    script = '"$@" predict m - -o a.xlsx < in.csv'
    shell(script, program=signalled(signal.SIGKILL))
    assert (folder / "a.xlsx").read_text() == "old"
    assert set(contents(folder)) > before
    assert (shell(script).returncode, set(contents(folder))) == (0, before)


def test_standard_output_and_process_substitution_take_a_result(folder):
    predict = '"$@" predict m train.csv -o'
    done = shell(f"echo old > log; {predict} /dev/stdout >> log; {predict} >(cat)")
    assert (folder / "log").read_text() == "old\n" + done.stdout
    assert done.stdout == run("predict m train.csv").stdout


@pytest.mark.parametrize(
    "arguments",
    ["- -o in.csv < in.csv", "/dev/stdin -o in.csv < in.csv", "in.csv >> in.csv"],
)
def test_a_redirected_input_is_not_overwritten(folder, arguments):
    before = contents(folder)
    done = shell(f'"$@" predict m {arguments}')
    assert (done.returncode, contents(folder)) == (1, before)
    assert "would overwrite it" in done.stderr


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("backup models/pincom.db", "registry"),
        ("backup models/pincom.db-wal", "registry"),
        ("backup models/../models/pincom.db-journal", "registry"),
        ("backup link", "registry"),
        ("backup hard", "registry"),
        ("backup models/jobs", "registry"),
        ("report m -o version/card.json", "registry"),
        ("predict m in.csv -o version/new.csv", "registry"),
        ("predict m tenx -o tenx/barcodes.tsv", "overwrite"),
        ("predict m tenx/matrix.mtx -o tenx/barcodes.tsv", "overwrite"),
        ("predict m in.csv -o a.xls", "End the name in .csv"),
        ("predict m in.csv -o a.csv --format xlsx", "xlsx was asked for"),
        ("backup a.tar", "End the name in .zip"),
        ("backup a.zip.gz", "End the name in .zip"),
        ("models promote m --precision 0.8", "--precision can apply only to --dry-run"),
        ("models promote m --id-map symbol", "--id-map can apply only to --dry-run"),
        ("predict m in.csv --id-map typo.tsv --id-map-column gene", "no file 'typo.tsv'"),
        ("train - --labels - --name m", "Two inputs come from standard input"),
    ],
)
def test_a_harmful_or_unclear_request_changes_nothing(folder, command, words):
    (folder / "link").symlink_to("models/pincom.db")
    (folder / "hard").hardlink_to("models/pincom.db")
    (folder / "version").symlink_to(next(folder.glob("models/versions/*")))
    (folder / "tenx").mkdir()
    for name in ("matrix.mtx", "barcodes.tsv"):
        (folder / "tenx" / name).write_text("old")
    before = contents(folder)
    result = run(command)
    assert (result.exit_code > 0, result.stdout, contents(folder)) == (True, "", before)
    assert words in result.stderr


@pytest.mark.parametrize(
    ("name", "variables"),
    [
        ("own.data", {"PINCOM_DATABASE_URL": "sqlite:///own.data"}),
        ("out/versions", {"PINCOM_STORE_URL": "out"}),
    ],
)
@pytest.mark.usefixtures("folder")
def test_a_registry_outside_the_home_is_kept_too(name, variables):
    assert "belongs to the registry" in run(f"backup {name}", **variables).stderr


def test_the_home_itself_takes_outputs_and_a_new_backup_is_private(folder):
    assert run("predict m in.csv --precision 0.8 --precision 0.8 -o models/a.csv").exit_code == 0
    assert run("backup models/a.zip").exit_code == 0
    assert stat.S_IMODE((folder / "models" / "a.zip").stat().st_mode) == 0o600
