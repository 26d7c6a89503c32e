import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError

from pincom.schemas.options import BatchOptions, LabelOptions, TrainOptions
from pincom.workflows.predict import Predictor
from pincom.workflows.train import fit_dataset
from tests.datasets.inputs import QUICK, labelled, predict_frame, refused

ROW = np.arange(120)
PATIENT = ROW // 6
CLASS = PATIENT % 2


def read(folder, columns, **options):
    frame = pd.DataFrame({"label": CLASS, "G1": ROW + 0.5, **columns})
    return labelled(folder, frame.to_csv(index_label="id"), **options)


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"Patient ID": [f"P{n}" for n in PATIENT]}, PATIENT),
        ({"donor": PATIENT, "batch": ROW // 24}, ROW // 24),
        ({"donor": PATIENT, "batch": ROW // 60}, PATIENT),
        ({"donor": PATIENT, "lane": ROW % 4}, PATIENT),
        ({"donor": PATIENT, "plate": ROW // 24 * 2 + ROW % 2}, ROW // 24),
        ({"donor": PATIENT, "batch": CLASS ^ (PATIENT < 2)}, CLASS ^ (PATIENT < 2)),
        ({"batch": ROW // 60}, ROW // 60),
        ({"donor": PATIENT, "group": ROW // 40}, ROW // 40),
        ({"donor": PATIENT, "group": CLASS}, PATIENT),
    ],
    ids=[
        *("one", "nested", "two batches", "crossed", "joined", "confounded", "two batches alone"),
        *("group wins", "group repeats the classes"),
    ],
)
def test_columns_that_tie_rows_group_them(tmp_path, columns, expected):
    dataset = read(tmp_path, columns)
    assert pd.factorize(np.array(dataset.groups))[0].tolist() == pd.factorize(expected)[0].tolist()
    assert "kept together" in " ".join(dataset.notes)


@pytest.mark.parametrize(
    "columns", [{"patient": ROW}, {"batch": 1}, {"leiden": PATIENT}, {"replicate": ROW % 3}]
)
def test_other_columns_group_nothing(tmp_path, columns):
    assert read(tmp_path, columns).groups is None


@pytest.mark.parametrize(
    "columns",
    [{"batch": CLASS}, {"donor": PATIENT, "batch": CLASS}, {"donor": PATIENT, "mouse": ROW % 5}],
)
def test_groups_that_leave_nothing_to_test_wait_for_a_choice(tmp_path, columns):
    with refused("ambiguous_groups", *map(repr, list(columns)[-1:]), "--no-groups"):
        read(tmp_path, columns)
    assert read(tmp_path, columns, no_groups=True).groups is None
    assert read(tmp_path, columns | {"x": ROW // 40}, group_column="x").groups[-1] == "2"


def test_groups_cannot_be_both_named_and_declined():
    with pytest.raises(ValidationError, match="either"):
        LabelOptions(group_column="donor", no_groups=True)


def test_a_patient_in_the_first_column_or_a_sheet_is_a_group(tmp_path):
    sheet = "patient,name,label\np,s1,a\np,s2,a\nq,s3,a\nq,s4,b\n"
    assert labelled(tmp_path, "gene,s1,s2,s3,s4\nG,1,2,3,4\n", sheet).groups == list("ppqq")
    table = "patient,label,G\np,a,1\np,a,2\nq,a,3\nq,b,4\n"
    assert labelled(tmp_path, table).groups == list("ppqq")


def test_noise_with_an_effect_of_each_donor_promises_nothing(tmp_path):
    rng = np.random.default_rng(0)
    noise = rng.normal(size=(120, 60)) + 0.7 * rng.normal(size=(20, 60))[PATIENT]
    genes = {f"G{at}": column for at, column in enumerate(noise.T)}
    dataset = read(tmp_path, genes | {"donor": PATIENT + 100 * CLASS, "age": 40 + 20 * CLASS})
    scorer = fit_dataset(dataset, TrainOptions(**QUICK)).scorer
    calls = predict_frame(Predictor(scorer), pd.DataFrame(genes), BatchOptions(precision=0.75))
    assert not calls["accepted"].any()
