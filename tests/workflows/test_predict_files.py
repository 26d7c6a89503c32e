import tracemalloc

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import pincom.datasets.query
from pincom.datasets import matrix
from pincom.datasets.files import InputFiles
from pincom.datasets.text import lines
from pincom.model.scorer import Scorer
from pincom.outputs import writing
from pincom.schemas.options import BatchOptions, TrainOptions
from pincom.workflows.predict import Predictor, predict_file
from pincom.workflows.train import fit_files
from tests.datasets.inputs import GENES, QUICK, cells, predict_frame, predictor, refused, write

QUERY, TRUTH = cells(30, seed=1)
SHARED = ["id", "predicted_class", "accepted", "precision_level", "confidence", "max_pin", "pic"]


def predict(data, model=None, id_map=None, **options):
    return predict_frame(model or predictor(), data, BatchOptions(**options), id_map)


def assert_same(calls, expected=None):
    expected = predict(QUERY) if expected is None else expected
    pd.testing.assert_frame_equal(calls[SHARED], expected[SHARED], atol=1e-6, rtol=0)


def as_anndata(frame, stored=sparse.csr_matrix):
    var = pd.DataFrame(
        {"gene_symbols": frame.columns}, index=[f"E{n}" for n in range(frame.shape[1])]
    )
    return anndata.AnnData(stored(frame.to_numpy()), pd.DataFrame(index=frame.index), var)


def said(calls):
    return " ".join(calls.attrs["warnings"])


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(lines, "FIRST_CHUNK_BYTES", 400)
    monkeypatch.setattr(lines, "CHUNK_BYTES", 400)
    monkeypatch.setattr(matrix, "_BLOCK_ROWS", 7)


def test_the_clean_query_is_called_rightly():
    calls = predict(QUERY)
    assert calls["predicted_class"].tolist() == TRUTH.tolist()
    assert calls.attrs["summary"]["accepted"] == calls["accepted"].sum() > 25


@pytest.mark.usefixtures("small_blocks")
def test_every_way_in_gives_the_same_calls_in_any_blocks(tmp_path):
    QUERY.to_csv(tmp_path / "rows.csv")
    QUERY.T.to_csv(tmp_path / "columns.csv")
    QUERY.to_parquet(tmp_path / "table.parquet")
    as_anndata(QUERY).write_h5ad(tmp_path / "cells.h5ad")
    [expected] = predictor().of_array(QUERY.to_numpy(), BatchOptions()).tables()
    for data in [*tmp_path.iterdir(), QUERY.reset_index(), as_anndata(QUERY, sparse.csc_matrix)]:
        assert_same(predict(data), pd.DataFrame(expected.records()).assign(id=QUERY.index))


@pytest.mark.parametrize(
    ("damage", "word"),
    [
        ({"CD3D": "Cd3d"}, "letter case"),
        ({"HLA-A": "HLA.A", "7SK": "X7SK"}, "make.names"),
        ({"SEPT2": "2-Sep", "MARCH1": "1-Mar"}, "Excel"),
        ({"ENSG00000123374": "ENSG00000123374.10"}, "Ensembl version"),
    ],
)
def test_damaged_names_give_the_same_calls_and_a_warning(damage, word):
    calls = predict(QUERY.rename(columns=damage))
    assert_same(calls)
    assert word in said(calls)


def test_extra_features_do_not_enter_a_row_wise_normalisation(tmp_path):
    training, labels = cells(90)
    table = write(tmp_path, training.assign(label=labels).to_csv())
    model = Predictor(fit_files(InputFiles(table), TrainOptions(normalise="rank", **QUICK)).scorer)
    assert_same(
        predict(QUERY.assign(extra=99.0)[["extra", *GENES[::-1]]], model), predict(QUERY, model)
    )
    assert_same(predict(2**QUERY, model), predict(QUERY, model))


@pytest.mark.parametrize("absent", [[], ["G3"]])
def test_sparse_rows_stay_sparse_unless_a_feature_is_absent_and_are_called_alike(
    absent, monkeypatch
):
    query = QUERY.drop(columns=absent).iloc[:, ::-1].copy()
    query.iloc[2, 1], query.iloc[5, 3] = np.nan, 0.0
    expected, seen, score = predict(query), [], Scorer.score
    monkeypatch.setattr(Scorer, "score", lambda *given: seen.append(given[1]) or score(*given))
    monkeypatch.setattr(pincom.datasets.query, "block_height", lambda _: 7)
    data = anndata.AnnData(sparse.csr_matrix(query), pd.DataFrame(index=query.index))
    data.var_names = query.columns
    calls = predict(data)
    assert_same(calls, expected)
    assert calls.attrs["warnings"] == expected.attrs["warnings"]
    shapes = [(sparse.issparse(block), block.shape[0]) for block in seen]
    assert shapes == ([(False, 7)] * 4 + [(False, 2)] if absent else [(True, 30)])


def test_progress_knows_the_whole_when_sparse_rows_are_made_dense_in_runs(tmp_path, monkeypatch):
    monkeypatch.setattr(pincom.datasets.query, "block_height", lambda _: 7)
    as_anndata(QUERY.iloc[:, 1:]).write_h5ad(source := tmp_path / "in.h5ad")
    steps = []
    files, output = InputFiles(source), tmp_path / "out.csv"
    predict_file(predictor(), files, BatchOptions(), output, lambda *step: steps.append(step))
    assert steps == [("Predicting", done, 30) for done in (7, 14, 21, 28, 30)]


def test_sparse_rows_on_another_scale_are_refused_or_aligned():
    with refused("other_scale"):
        predict(as_anndata(2**QUERY))
    aligned = predict(as_anndata(2**QUERY), align_cohort=True)
    assert_same(aligned, predict(2**QUERY, align_cohort=True))


def test_a_flag_against_the_features_is_refused():
    with refused("wrong_orientation", "--transpose"):
        predict(QUERY, transpose=True)
    with refused("wrong_orientation", "--no-transpose"):
        predict(QUERY.T, transpose=False)


def test_a_feature_full_of_text_is_a_fault_and_not_a_missing_one(tmp_path):
    with refused("not_a_number", "Line 2", "'CD3D'", "high"):
        predict(write(tmp_path, QUERY.head(1).assign(CD3D="high").to_csv()))


def test_duplicate_features_are_merged_only_when_asked():
    doubled = pd.concat([QUERY.assign(CD3D=QUERY["CD3D"] - 1), QUERY[["CD3D"]] + 1], axis=1)
    with refused("duplicate_features", "'CD3D'"):
        predict(doubled)
    assert_same(predict(doubled, collapse="mean"))
    highest = predict(doubled, collapse="max-mean")
    assert_same(highest, predict(QUERY.assign(CD3D=QUERY["CD3D"] + 1)))
    assert "depend on the batch" in said(highest)


def test_an_id_map_translates_features_or_rows(tmp_path):
    probes = {gene: f"p{n}" for n, gene in enumerate(GENES)}
    id_map = write(tmp_path, "".join(f"{probe}\t{gene}\n" for gene, probe in probes.items()))
    assert_same(predict(QUERY.rename(columns=probes), id_map=id_map))
    assert_same(predict(QUERY.rename(columns=probes).T, id_map=id_map))
    pairs = write(tmp_path, "id,gene\nc0,A\nc3,A\nc1,B\n")
    assert predict(QUERY, id_map=pairs)["mapped_id"].tolist()[:4] == ["A", "B", "", "A"]
    merged = predict(QUERY, id_map=pairs, collapse="mean")
    assert merged[["id", "predicted_class"]].to_numpy().tolist() == [["A", "B"], ["B", "NK"]]


def test_a_model_keeps_the_probes_that_its_training_chose(tmp_path):
    def on_probes(frame, other):
        return frame.add_suffix("_at").assign(second_at=other)

    training, labels = cells(90)
    table = write(tmp_path, on_probes(training, 1.0).assign(label=labels).to_csv())
    id_map = write(tmp_path, "second_at,CD3D\n" + "".join(f"{g}_at,{g}\n" for g in GENES))
    content = fit_files(InputFiles(table, None, id_map), TrainOptions(collapse="max-mean", **QUICK))
    model = Predictor(content.scorer, content.dataset.recipe)
    assert_same(predict(on_probes(QUERY, 12.0), model), predict(QUERY, model))


@pytest.mark.usefixtures("small_blocks")
def test_an_aligned_cohort_is_called_rightly_and_marked_as_outside_the_promise():
    other_platform = 2**QUERY * np.arange(1, len(GENES) + 1)
    calls = predict(other_platform, align_cohort=True)
    assert calls["predicted_class"].tolist() == TRUTH.tolist()
    assert "not promised" in said(calls)
    with refused("cohort_too_small"):
        predict(other_platform.head(10), align_cohort=True)


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize(
    ("last_row", "code"), [("c0" + ",5" * 15 + ",6", "duplicate_ids"), ("z,5", "wrong_width")]
)
def test_a_fault_in_the_last_block_leaves_no_result_and_spares_an_older_one(
    tmp_path, last_row, code
):
    table = write(tmp_path, cells(300)[0].to_csv() + last_row, "query.csv")
    older = write(tmp_path, "older", "calls.csv")
    with refused(code), writing(older) as file:
        predict_file(predictor(), InputFiles(table), BatchOptions(), file)
    assert (older.read_text(), len(list(tmp_path.iterdir()))) == ("older", 2)


def test_an_h5ad_result_is_a_copy_with_more_columns(tmp_path):
    query = QUERY.copy()
    query.iloc[0] = 0
    source, copy = tmp_path / "in.h5ad", tmp_path / "out.h5ad"
    as_anndata(query).write_h5ad(source)
    before = source.read_bytes()
    predict_file(predictor(), InputFiles(source), BatchOptions(format="h5ad"), copy)
    result = anndata.read_h5ad(copy)
    assert result.obs["pincom_predicted_class"].tolist()[1:] == TRUTH.tolist()[1:]
    assert result.obs["pincom_reason"].iloc[0] == "no_values"
    np.testing.assert_array_equal(result.X.toarray(), query)
    assert source.read_bytes() == before
    with refused("bad_format", "h5ad as input"):
        predict_file(
            predictor(),
            InputFiles(write(tmp_path, QUERY.to_csv())),
            BatchOptions(format="h5ad"),
            copy,
        )


def test_memory_hardly_grows_with_the_rows(tmp_path, monkeypatch):
    monkeypatch.setattr(lines, "CHUNK_BYTES", lines.FIRST_CHUNK_BYTES)

    def peak(rows):
        table = write(tmp_path, cells(rows)[0].to_csv())
        tracemalloc.start()
        outcome = predict_file(predictor(), InputFiles(table), BatchOptions(), tmp_path / "out")
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert outcome.summary().rows == rows
        return most

    predictor()
    assert peak(40_000) < 1.3 * peak(10_000)
