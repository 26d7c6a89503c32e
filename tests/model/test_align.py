import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pincom.model.align import align, enough_features, match_names
from tests.datasets.inputs import refused


@pytest.mark.parametrize(
    ("written", "wanted", "cause"),
    [
        ("ENSG00000123374.10", "ENSG00000123374", "Ensembl"),
        ("ENSMUSG00000025358", "ENSMUSG00000025358.4", "Ensembl"),
        ("Cd3d", "CD3D", "mouse"),
        ("HLA.A", "HLA-A", "make.names"),
        ("HLA-A", "HLA.A", "make.names"),
        ("X200000_s_at", "200000_s_at", "make.names"),
        ("2-Sep", "SEPT2", "Excel"),
        ("Sep-02", "SEPTIN2", "Excel"),
        ("X1.Mar", "MARCH1", "Excel"),
        ("2024-12-01 00:00:00", "DEC1", "Excel"),
        ("SEPT2", "2-Sep", "Excel"),
    ],
)
def test_damage_is_repaired_and_named(written, wanted, cause):
    match = match_names(["other", written], ["ALB", wanted])
    assert match.places == [-1, 1]
    assert cause in match.notes()[0]


@pytest.mark.parametrize(
    ("written", "wanted"),
    [("AC000061.1", "AC000061"), ("MARC1", "MARCH1"), ("CD4-", "CD4+"), ("3-Sep", "SEPT2")],
)
def test_other_genes_are_not_taken_for_damage(written, wanted):
    assert match_names([written], [wanted]).places == [-1]


def test_an_exact_match_leaves_nothing_to_repair():
    assert match_names(["Cd3d", "CD3D"], ["CD3D"]).places == [-1, 0]
    assert match_names(["1-Mar", "MARC1"], ["MARCH1", "MARC1"]).places == [0, 1]


@pytest.mark.parametrize(
    ("names", "features", "code"),
    [
        (["1-Mar"], ["MARCH1", "MARC1"], "ambiguous_feature"),
        (["1-Mar", "1-Mar"], ["MARCH1"], "duplicate_features"),
        (["ENSG00000000003.1", "ENSG00000000003.2"], ["ENSG00000000003"], "duplicate_features"),
    ],
)
def test_a_repair_in_doubt_is_refused_by_name(names, features, code):
    with refused(code, names[0]):
        align(match_names(names, features), names, features, None)


@given(st.permutations(["A", "B", "C", "extra", "extra"]), st.sets(st.sampled_from("ABC")))
def test_values_follow_their_names(order, absent):
    names = [name for name in order if name not in absent]
    alignment = align(match_names(names, "ABC"), names, "ABC", None)
    row = np.array([[float(ord(name[0])) for name in names]])
    expected = [np.nan if name in absent else ord(name) for name in "ABC"]
    np.testing.assert_array_equal(alignment.arrange(row[:, alignment.takes]), [expected])


def test_under_half_the_features_suffice_only_as_a_whole_block():
    covered = np.arange(10) < 3
    assert not enough_features(covered, {})
    assert not enough_features(covered, {"mrna": np.arange(4), "protein": np.arange(4, 10)})
    assert enough_features(covered, {"mrna": np.arange(3), "protein": np.arange(3, 10)})
    assert enough_features(np.arange(10) < 5, {})
