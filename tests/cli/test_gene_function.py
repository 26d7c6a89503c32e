"""A pair model through the command line."""

import io
import json
import shlex

import pandas as pd
import pytest
from click.testing import CliRunner

from pincom.cli import main
from tests import genes

QUICK = "--members kernel_ridge --folds 2"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("genes")
    x, y, new_x, new_y, links = genes.world()
    x.to_csv(path / "genes.csv")
    genes.labelled(x, y).to_csv(path / "listed.csv")
    genes.labelled(new_x[:300], new_y[:300]).to_csv(path / "new.csv")
    links.to_csv(path / "links.tsv", sep="\t", index=False)
    x[["e0", "e5"]].T.to_csv(path / "second.csv")
    (path / "sets.gmt").write_text(genes.gmt(y))
    (path / "one.gmt").write_text(genes.gmt(y).splitlines()[3])
    (path / "tree.csv").write_text("".join(f"{a},{b}\n" for a, b in genes.LINKS))
    return path


@pytest.fixture(scope="module")
def pincom(folder):
    runner = CliRunner(env={"PINCOM_HOME": str(folder / "home")}, catch_exceptions=False)

    def run(line, fails=False):
        with pytest.MonkeyPatch.context() as patch:
            patch.chdir(folder)
            result = runner.invoke(main, shlex.split(line))
        assert bool(result.exit_code) == fails, result.output
        return result

    more = "--hierarchy sets.gmt --network links.tsv --source second=second.csv"
    run.trained = run(f"train listed.csv --name m --label-separator '|' {more} {QUICK}")
    run("train genes.csv --name single --labels sets.gmt --exclusive --members lda --folds 3")
    return run


def table(result):
    names = dict.fromkeys(("class", "predicted_class", "accepted_classes"), str)
    return pd.read_csv(io.StringIO(result.stdout), dtype=names)


def test_training_says_what_each_source_adds(pincom):
    assert "What each source adds" in pincom.trained.stderr
    assert "'network' has 380 of the table's 400 rows" in pincom.trained.stderr
    assert "joint" in pincom("models show m").stdout


def test_every_class_gives_each_pair_with_its_title_and_plain_predict_each_row(pincom):
    pairs = table(pincom("predict m new.csv --every-class --precision 0.8"))
    assert list(pairs) == [
        *("id", "class", "title", "accepted", "precision_level", "confidence", "max_pin", "known")
    ]
    assert pairs[["class", "title"]][:5].T.to_numpy().tolist() == [genes.CLASSES, genes.TITLES]
    assert (len(pairs), pairs.known.any()) == (1500, False)
    accepted = pairs[pairs.accepted].reset_index(drop=True)
    only = pincom("predict m new.csv --every-class --precision 0.8 --accepted-only")
    pd.testing.assert_frame_equal(table(only), accepted)
    assert f"{len(accepted)} of 1,500 pairs accepted" in only.stderr

    rows = table(pincom("predict m new.csv --precision 0.8")).set_index("id")
    assert rows.confidence.to_dict() == pairs.groupby("id").confidence.max().to_dict()
    listed = rows.accepted_classes.dropna().str.split("|").map(set)
    assert listed.to_dict() == accepted.groupby("id")["class"].agg(set).to_dict()
    kept = table(pincom("predict m new.csv --precision 0.8 --accepted-only")).set_index("id")
    assert kept.accepted_classes.equals(rows.accepted_classes[rows.accepted])


def test_candidates_are_the_unknown_pairs_of_the_training_genes(pincom):
    pairs = table(pincom("predict m genes.csv --every-class --precision 0.6"))
    assert pairs.known.sum() == genes.world()[1].to_numpy().sum()
    found = table(pincom("candidates m --precision 0.6"))
    new = pairs[pairs.accepted & ~pairs.known]
    assert len(new) > 3
    assert set(zip(found.id, found["class"], strict=True)) == set(
        zip(new.id, new["class"], strict=True)
    )
    assert table(pincom("candidates m")).groupby("class").size().tolist() == [20] * 5
    by_title = table(pincom("candidates m --class Transport --class 03 --top 3"))
    assert sorted(by_title["class"]) == ["02"] * 3 + ["03"] * 3
    assert "Too little evidence" in pincom("candidates m --precision 1").stderr


def test_one_list_of_genes_is_enough(pincom):
    pincom(f"train genes.csv --name one --labels one.gmt {QUICK}")
    calls, truth = table(pincom("predict one new.csv --precision 0.8")), genes.world()[3]["02"]
    assert truth[calls.id[calls.accepted]].mean() > 0.75
    assert calls.accepted.sum() > 30


def test_evaluating_a_model_counts_what_predict_accepts(pincom):
    found = json.loads(pincom("evaluate new.csv --model m --precision 0.8 --json").stdout)
    pairs = table(pincom("predict m new.csv --every-class --precision 0.8"))
    right = genes.world()[3][:300].to_numpy().ravel()[pairs.accepted]
    assert (found["accepted"]["accepted"], found["accepted"]["correct"]) == (
        len(right),
        right.sum(),
    )
    for strata in (found["by_size"], found["by_depth"]):
        assert len(strata) == 2
        assert sum(one["annotated_pairs"] for one in strata) == found["annotated_pairs"]
    assert "Every row was in training" in pincom("evaluate listed.csv --model m").stderr


def test_double_cross_validation_and_the_report(pincom, folder):
    line = f"evaluate genes.csv --labels sets.gmt --outer-folds 2 --save-as kept {QUICK}"
    said = " ".join(pincom(f"{line} --precision 0.7 --report cv.html").stdout.split())
    assert "Over 400 rows and 5 classes" in said
    assert "double cross-validation" in (folder / "cv.html").read_text()
    assert len(table(pincom("candidates kept --top 1"))) == 5
    pincom("report m -o m.html --export parts")
    assert pd.read_csv(folder / "parts" / "sources.csv").source.tolist() == [
        *("table", "second", "network")
    ]
    assert "Precision by class depth" in (folder / "m.html").read_text()


def test_enrichment_takes_pairs_rows_and_candidates(pincom, folder):
    _, y, _, new_y, _ = genes.world()
    (folder / "new.gmt").write_text(genes.gmt(new_y[:300]))
    found = []
    for flag in ("--every-class", ""):
        pincom(f"predict m new.csv {flag} --precision 0.7 -o calls.csv")
        found.append(table(pincom("enrich calls.csv --gene-sets new.gmt --model m")))
    pd.testing.assert_frame_equal(*found)
    assert len(found[0]) >= 5
    without = y.index[y.sum(axis=1) == 0]
    (folder / "rest.gmt").write_text("\t".join(["rest", "na", *without[:40]]))
    pincom("candidates m -o candidates.csv")
    said = pincom("enrich candidates.csv --gene-sets rest.gmt").stderr
    assert f"against {len(without)} genes" in said
    assert "those of m@1" in said


def test_a_refit_gives_the_same_calls(pincom):
    pincom("models refit m")
    assert pincom("predict m@2 new.csv").stdout == pincom("predict m@1 new.csv").stdout
    assert "0 would change class" in pincom("models promote m@2 --dry-run new.csv").stdout
    pincom("models delete m@2")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("adapt m new.csv --name other", "never adapted"),
        ("predict m new.csv --align-cohort", "Leave out --align-cohort"),
        ("predict single new.csv --every-class", "needs a model with many classes"),
        ("candidates single", "without --exclusive"),
        ("candidates m --class lipid", "Name one such as '01.02'"),
        ("report m --unlabelled new.csv -o r.html", "Leave out --unlabelled"),
        ("evaluate new.csv --model m --network links.tsv", "keeps its own"),
        ("train listed.csv --name x --network links.tsv", "--label-separator"),
        ("train genes.csv --name x --labels sets.gmt --source second.csv", "NAME=TABLE"),
        ("train genes.csv --name x --labels sets.gmt --source network=second.csv", "built-in"),
        ("train genes.csv --name x --labels sets.gmt --network tree.csv", "tree.csv: None of"),
        ("train genes.csv --name x --labels sets.gmt --min-set-size 999", "No class is left"),
    ],
)
def test_refusals_name_the_cause(pincom, line, cause):
    assert cause in pincom(line, fails=True).stderr
