import numpy as np
import pandas as pd
import pytest

from pincom import PINComClassifier
from pincom.datasets.files import InputFiles
from pincom.datasets.inspection import inspect_files
from pincom.datasets.matrix import Axis, Matrix
from pincom.datasets.metadata import find_metadata
from pincom.schemas.options import LabelOptions
from pincom.workflows.predict import Predictor
from tests.datasets.inputs import GENES, QUICK, cells, labelled, predict_frame, refused, write

METADATA = [
    *("Patient ID", "donor", "SUBJECT", "mouse_no", "seq_batch", "Plate", "lane", "run", "site"),
    *("replicate", "Cohort", "seurat_clusters", "leiden", "leiden_0.5", "RNA_snn_res.0.5"),
    *("nCount_RNA", "percent.mt", "n_genes_by_counts", "pct_counts_mt", "log1p_total_counts"),
    *("doublet_score", "scDblFinder.score", "tumor_purity", "S.Score", "G2M.Score", "UMAP_1"),
    *("tSNE_2", "PC_1", "age", "Age (years)", "age_at_diagnosis", "SEX", "stage", "Grade"),
    *("OS_months", "OS.time", "overall_survival", "days_to_death", "stage_at_first_biopsy"),
]


def table(**columns):
    frame, classes = cells(60)
    return frame.assign(label=classes, **columns)


def found(names, **columns):
    values = np.random.default_rng(0).normal(6, 1, (40, len(names)))
    frame = pd.DataFrame(values, columns=names).assign(**columns)
    return find_metadata(Matrix(frame.to_numpy(), Axis([""] * 40), Axis(list(frame))))


@pytest.mark.parametrize("name", METADATA)
def test_metadata_is_known_by_its_name(name):
    assert found([*GENES, name]) == [name]


@pytest.mark.parametrize("form", ["csv", "turned", "parquet"])
def test_metadata_is_no_feature_in_any_layout(tmp_path, form):
    frame = table(age=np.arange(60) + 20, donor=np.arange(60) // 6, sex=["f", "m"] * 30)
    path = write(tmp_path, (frame.T if form == "turned" else frame).to_csv())
    if form == "parquet":
        frame.to_parquet(path)
    dataset = labelled(tmp_path, path)
    assert (dataset.features, len(set(dataset.groups))) == (GENES, 10)
    assert "not used as features: 'age', 'donor'" in " ".join(dataset.notes)
    seen = inspect_files(InputFiles(path), LabelOptions())
    assert (seen.row_ids if form == "turned" else seen.column_ids) == GENES


def test_text_among_clinical_numbers_is_no_fault(tmp_path):
    frame = table(age=["50.5", ">89", "unknown"] * 20)
    for text in (frame.to_csv(), frame.T.to_csv()):
        assert labelled(tmp_path, text).features == GENES


def test_a_wide_table_may_start_with_rows_of_text(tmp_path):
    about = {"label": "BT", "patient": "abcde", "sex": "fm", "stage": "IV", "site": "x"}
    frame = pd.DataFrame({name: np.resize(list(some), 9000) for name, some in about.items()})
    dataset = labelled(tmp_path, frame.assign(G1=1.5, G2=2).T.add_prefix("s").to_csv())
    assert (dataset.features, len(set(dataset.groups))) == (["G1", "G2"], 5)


@pytest.mark.parametrize(
    "names",
    [
        [*GENES, "EFS", "Efs", "DSS", "PCA3", "PC", "RIN", "RIN1", "AGER", "BMI1", "OS9"],
        ["patient_1", "patient_2", "donor2_rep1", "batch1_s3", "Patient_A", "cluster_1", "rep1"],
        ["MCF7", "PC3", "PC-9", "A549", "HL60"],
        ["age", "sex", "bmi", "glucose", "cholesterol"],
        ["age", "stage", "grade"],
        ["age", "stage", "grade", "PSA", "LDH"],
        ["PC1", "PC2", "PC3"],
        ["blastula stage", "gastrula stage", "neural plate", "adult"],
    ],
)
def test_genes_samples_and_tables_without_genes_keep_their_features(names):
    assert found(names) == []


def test_no_gene_symbol_is_metadata(shared):
    genes = pd.read_csv(shared / "studies/hgnc.tsv.gz", sep="\t", keep_default_na=False)
    for column in ("symbol", "previous", "mouse_symbols"):
        assert found(sorted(set("|".join(genes[column]).split("|")) - {""})) == []


def test_a_genes_name_is_metadata_by_its_company_or_values():
    assert found([*GENES, "PC1", "PC2", "OS", "DSS"]) == ["PC1", "PC2", "OS", "DSS"]
    assert found(GENES, RIN=np.linspace(6, 10, 40).round(1)) == ["RIN"]


def test_codes_under_an_odd_name_are_metadata_but_a_rare_gene_is_not():
    codes = np.arange(40) % 3
    assert found(GENES, ward=codes, XIST=codes, C1orf112=codes) == ["ward"]
    phrases = [f"t{n}_{word}" for n in (0, 2) for word in ("red", "green", "bkg", "flag", "ratio")]
    assert found(phrases, failed_pcr=codes) == []


def test_a_column_that_is_asked_for_is_a_feature_and_is_found_again(tmp_path):
    frame = table(age=np.arange(60) + 20, patient=np.arange(60) // 6, batch=1)
    dataset = labelled(tmp_path, frame.to_csv(), keep_columns="Age,patient")
    assert (dataset.features, len(set(dataset.groups))) == ([*GENES, "age", "patient"], 10)
    model = PINComClassifier(**QUICK).fit(frame[dataset.features], dataset.labels)
    calls = predict_frame(Predictor(model.scorer_), write(tmp_path, frame.to_csv()))
    assert calls["predicted_class"].tolist() == model.predict(frame[dataset.features]).tolist()
    assert "absent" not in " ".join(calls.attrs["warnings"])
    with refused("no_such_column", "'weight'", "--keep-columns"):
        labelled(tmp_path, frame.to_csv(), keep_columns="weight")
