import pytest

from tests.datasets.inputs import labelled, refused

PROBES = "probe,symbol,s1,s2\np1,A,1,2\np2,A,5,\np3,B,7,8\np4,A /// B,9,9\np5,---,0,0\n"
SHEET = "id,label\ns1,x\ns2,y\n"
SETS = "One\tna\tA\nTwo\tna\tB\n"
PLATFORM = (
    "^Annotation\n#ID = probe\n!platform_table_begin\nID\tGene title\tGene symbol\tGene ID\n"
    "p1\t\"5' end\tA\t1\np2\tt\tA\t1\np3\tt\tB\t2\np4\tt\tA///B\np5\n!platform_table_end\n"
)


@pytest.mark.parametrize(
    ("how", "gene_a"), [("max-mean", [5, None]), ("mean", [3, 2]), ("sum", [6, 2])]
)
def test_probes_merge_alike_as_features_and_as_rows(tmp_path, how, gene_a):
    expected = pytest.approx([float("nan") if x is None else x for x in gene_a], nan_ok=True)
    samples = labelled(tmp_path, PROBES, SHEET, id_map_column="symbol", collapse=how)
    assert (samples.features, samples.values[:, 0].tolist()) == (["A", "B"], expected)
    genes = labelled(tmp_path, PROBES, SETS, id_map_column="symbol", collapse=how)
    assert (genes.ids, genes.labels) == (["A", "B"], ["One", "Two"])
    assert genes.values[0].tolist() == expected


@pytest.mark.parametrize(
    "id_map",
    [
        PLATFORM,
        "p1\tA\np2\tA\np3\tB\np4\tA\np4\tB\n",
        "new,old\nA,p1\nA,p2\nB,p3\n",
        "#A table from GEO\nID\tGB_ACC\tGene Symbol\np1\tN1\tA\np2\tN2\tA\np3\tN3\tB\n",
    ],
    ids=["annot", "no header", "reversed", "GPL table"],
)
def test_every_kind_of_map_gives_the_same_features(tmp_path, id_map):
    dataset = labelled(tmp_path, PROBES, SHEET, id_map, collapse="max-mean")
    assert dataset.features == ["A", "B"]
    assert dataset.recipe.probes == {"p2": "A", "p3": "B"}


def test_the_column_of_new_ids_can_be_named(tmp_path):
    dataset = labelled(tmp_path, PROBES, SHEET, PLATFORM, id_map_column="gene id", collapse="sum")
    assert dataset.features == ["1", "2"]
    with refused("no_such_column", "'x', 'y'"):
        labelled(tmp_path, PROBES, SHEET, "ID,x,y\np1,a,b\n")


@pytest.mark.parametrize("options", [{}, {"id_map_column": "symbol"}], ids=["found", "named"])
def test_unmerged_probes_of_one_gene_form_a_group(tmp_path, options):
    dataset = labelled(tmp_path, PROBES, SETS, **options)
    assert dataset.ids == ["p1", "p2", "p3", "p4", "p5"]
    assert dataset.labels == ["One", "One", "Two", "", ""]
    assert dataset.groups == ["A", "A", "B", "", ""]


def test_features_that_become_duplicates_need_a_way_to_merge(tmp_path):
    with refused("duplicate_features", "'A'", "--collapse"):
        labelled(tmp_path, PROBES, SHEET, id_map_column="symbol")


def test_rows_with_different_labels_are_not_merged(tmp_path):
    with refused("ambiguous_labels", "'A'"):
        labelled(tmp_path, "id,label,s1\nA,x,1\nA,y,2\n", collapse="mean")
