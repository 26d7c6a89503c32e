"""The files of ../shared/pipelines, each against its clean twin, by command line and by upload."""

import io
import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

from pincom.cli import main
from tests.conftest import SHARED

CASES = sorted(path.parent.name for path in SHARED.glob("pipelines/*/case.json")) or ["absent"]
QUICK = {"members": "lda,cb", "folds": "3", "repeats": "1"}


class Refused(Exception):
    pass


def by_command_line(name, train, predict):
    def run(*arguments):
        result = CliRunner(catch_exceptions=False).invoke(main, arguments)
        if result.exit_code:
            raise Refused(result.stderr)
        return result

    run("train", *train, "--name", name, *(f"--{key}={value}" for key, value in QUICK.items()))
    result = run("predict", name, *predict)
    return result.stdout, result.stderr


def by_upload(api, folder, name, train, predict):
    def run(route, table, *flags, **fields):
        fields |= {flag[2:]: value for flag, value in zip(flags[::2], flags[1::2], strict=True)}
        if Path(table).is_dir():
            table = shutil.make_archive(str(folder / table), "zip", ".", table)
        paths = {"file": table, "labels": fields.pop("labels", None)}
        files = {
            role: (Path(path).name, Path(path).read_bytes()) for role, path in paths.items() if path
        }
        answer = api.post(f"/v1/models/{name}/{route}", files=files, data=fields)
        if answer.is_error:
            raise Refused(answer.json()["detail"])
        return api.done(answer.json()["id"])

    run("trainings", *train, **QUICK)
    job = run("batches", *predict)
    return api.result(job["id"]).decode(), " ".join(job["warnings"])


def calls(output):
    return pd.read_csv(io.StringIO(output))[["predicted_class", "accepted"]].to_csv()


@pytest.mark.parametrize("way", ["command line", "upload"])
@pytest.mark.parametrize("kind", CASES)
def test_a_pipelines_file_gives_the_calls_of_its_clean_twin(
    kind, way, shared, request, tmp_path, monkeypatch
):
    monkeypatch.chdir(shared / "pipelines" / kind)
    case = json.loads(Path("case.json").read_text())
    api = request.getfixturevalue("site").api if way == "upload" else None
    monkeypatch.setenv("PINCOM_HOME", str(tmp_path))

    def run(prefix):
        arguments = (
            f"{prefix}case{CASES.index(kind)}",
            case[f"{prefix}train"],
            case[f"{prefix}predict"],
        )
        return by_upload(api, tmp_path, *arguments) if api else by_command_line(*arguments)

    def names_cause(message):
        return any(word.casefold() in message.casefold() for word in case["cause"])

    clean, clean_warnings = run("clean_")
    try:
        output, warnings = run("")
    except Refused as refusal:
        if not names_cause(str(refusal)):
            raise
        return
    warned = case.get("warning_passes") and names_cause(warnings) > names_cause(clean_warnings)
    assert warned or calls(output) == calls(clean)
