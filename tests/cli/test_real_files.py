"""The real downloads and the pitfall cases that lie beside the checkout."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from pincom.cli import main
from tests.datasets.inputs import read

SCORES = ["precision_level", "confidence", "max_pin", "pic"]


def inspect(path):
    result = CliRunner(catch_exceptions=False).invoke(main, ["inspect", str(path), "--json"])
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


def test_every_real_matrix_is_read_as_other_libraries_read_it(shared):
    expected = json.loads((shared / "formats/expected.json").read_text())["matrices"]
    for name, facts in expected.items():
        found, matrix = inspect(shared / "formats" / name), read(shared / "formats" / name)[1]
        features, samples = found["row_ids"], found["column_ids"]
        assert (found["rows"], found["columns"]) == (len(features), len(samples))
        if facts["rows_in_file"] == "samples":
            features, samples, matrix = samples, features, matrix.transposed()
        assert (len(features), len(samples)) == (facts["n_features"], facts["n_samples"]), name
        assert (features[:3], samples[:3]) == (facts["first_features"], facts["first_samples"])
        assert found["missing"] == facts["n_missing"], name
        if spot := facts["spot"]:
            row, column = spot["feature_index"], spot["sample_index"]
            assert (features[row], samples[column]) == (spot["feature"], spot["sample"])
            assert matrix.values[row, column] == pytest.approx(spot["value"], rel=1e-6)


def test_every_real_label_file_is_understood(shared):
    others = json.loads((shared / "formats/expected.json").read_text())["others"]
    cls, sheet, gmt, gaf = (inspect(shared / "formats" / name) for name in others)
    facts = list(others.values())
    assert cls["label_candidates"][0]["classes"] == facts[0]["labels"]
    assert sheet["label_candidates"][0]["classes"] == facts[1]["labels"]
    sizes = list(gmt["gene_sets"]["sizes"].values())
    assert (len(sizes), sizes[:3]) == (facts[2]["n_sets"], facts[2]["first_set_sizes"])
    assert gmt["gene_sets"]["genes"] == facts[2]["n_genes"]
    assert gaf["gene_sets"]["annotations"] == facts[3]["n_annotations"]
    assert len(gaf["gene_sets"]["sizes"]) == facts[3]["n_terms"]


@pytest.fixture(scope="module")
def pitfalls(shared, site):
    site.run("train", shared / "pitfalls/train.tsv", "--name", "pitfalls")
    return json.loads((shared / "pitfalls/cases.json").read_text())


def by_command(site, path, precision):
    """The CSV, or None if the file was refused, and all that was said about it."""
    runner = CliRunner(env={"PINCOM_HOME": str(site.settings.home)}, catch_exceptions=False)
    result = runner.invoke(main, ["predict", "pitfalls", str(path), "--precision", str(precision)])
    assert bool(result.stdout) == (result.exit_code == 0)
    return result.stdout or None, result.stderr.replace(path.name, "")


def by_upload(site, path, precision):
    answer = site.api.upload("/v1/models/pitfalls/batches", path.read_bytes(), precision=precision)
    if answer.is_client_error:
        return None, answer.json()["detail"]
    job = site.api.done(answer.json()["id"])
    return site.api.result(job["id"]).decode(), " ".join(job["warnings"])


def parsed(text):
    return pd.read_csv(
        io.StringIO(text),
        index_col="id",
        keep_default_na=False,
        na_values={name: [""] for name in SCORES},
    )


@pytest.mark.parametrize("send", [by_command, by_upload])
def test_every_pitfall_has_its_outcome(shared, site, pitfalls, send):
    folder, precision = shared / "pitfalls", pitfalls["precision"]
    clean = parsed(send(site, folder / pitfalls["query"], precision)[0])
    kept = clean.loc[clean["accepted"], "predicted_class"].to_dict()
    assert pitfalls["clean_calls"].items() <= kept.items()
    for case in pitfalls["cases"]:
        text, said = send(site, folder / case["file"], precision)
        assert (text is None) == (case["expect"] == "refuse"), (case["name"], said)
        if case["expect"] in ("warn", "refuse"):
            assert any(word.lower() in said.lower() for word in case["words"]), case["name"]
        if text is None:
            continue
        calls, no_call = parsed(text), case.get("no_call", [])
        assert not calls.loc[no_call, "accepted"].any(), case["name"]
        if case["expect"] != "warn" or case.get("others_same"):
            assert set(case.get("id_map", {})) <= set(calls.index)
            calls = calls.drop(no_call).rename(index=case.get("id_map", {}))
            same = clean.loc[calls.index]
            assert calls[["predicted_class", "accepted"]].equals(
                same[["predicted_class", "accepted"]]
            )
            np.testing.assert_allclose(calls[SCORES], same[SCORES], atol=pitfalls["tolerance"])
