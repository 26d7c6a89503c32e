import pytest

from tests.datasets.inputs import contents, labelled, read, refused, write

EXPECTED = (["p1", "p2"], ["GSM1", "GSM2"], [[1.5, 2.0], [None, 4.0]])
GCT_12 = "#1.2\t\t\n2\t2\t\t\nName\tDescription\tGSM1\tGSM2\np1\t7\t1.5\t2\np2\t8\t\t4\n"
GCT_13 = (
    "#1.3\n2\t2\t1\t2\nid\tentrez\tGSM1\tGSM2\ndose\tna\t10\t20\nkind\tna\ta\tb\n"
    "p1\t7\t1.5\t2\np2\t8\tNaN\t4\n"
)
SERIES = (
    '!Series_title\t"A title"\n!Series_summary\t"Two\nlines"\n\n'
    '!Sample_title\t"first"\t"second"\n'
    '!Sample_characteristics_ch1\t"tissue: liver"\t"age: 3"\n'
    '!Sample_protocol\t"wash\nand dry"\t"wash"\n'
    '!Sample_characteristics_ch1\t""\t"tissue: lung: left"\n'
    '!series_matrix_table_begin\n"ID_REF"\t"GSM1"\t"GSM2"\n"p1"\t1.5\t2\n"p2"\tnull\t4\n'
    "!series_matrix_table_end\n"
)
SOFT = (
    "^DATABASE = Geo\n^SUBSET = GDS1_1\n!subset_description = ill\n!subset_sample_id = GSM2\n"
    "!subset_type = disease state\n^SUBSET = GDS1_2\n!subset_description = well\n"
    "!subset_sample_id = GSM1\n!subset_type = disease state\n^DATASET = GDS1\n"
    "!dataset_table_begin\nID_REF\tIDENTIFIER\tGSM1\tGSM2\tGI\np1\tTP53\t1.5\t2\t55\n"
    "p2\tALB\tnull\t4\t66\n!dataset_table_end\n"
)


@pytest.mark.parametrize("text", [GCT_12, GCT_13, SERIES, SOFT], ids=["1.2", "1.3", "GSE", "GDS"])
def test_numeric_annotations_are_not_values(tmp_path, text):
    assert contents(read(write(tmp_path, text))[1]) == EXPECTED


@pytest.mark.parametrize(
    ("text", "column", "labels"),
    [
        (GCT_13, "dose", ["10", "20"]),
        (SERIES, "Tissue", ["liver", "lung: left"]),
        (SOFT, "disease state", ["well", "ill"]),
    ],
    ids=["1.3", "GSE", "GDS"],
)
def test_labels_inside_the_file_settle_the_orientation(tmp_path, text, column, labels):
    dataset = labelled(tmp_path, text, label_column=column)
    assert (dataset.ids, dataset.labels, dataset.transposed) == (["GSM1", "GSM2"], labels, True)


def test_a_series_matrix_without_a_table_labels_the_counts_by_accession_or_title(tmp_path):
    empty = SERIES.replace('"p1"\t1.5\t2\n"p2"\tnull\t4\n', "")
    with refused("empty_table", "--labels"):
        labelled(tmp_path, empty, label_column="tissue")
    for names in ("GSM2\tGSM1", "second\tfirst"):
        counts = f"GeneID\t{names}\n3\t5\t6\n4\t7\t8\n"
        dataset = labelled(tmp_path, counts, empty, label_column="tissue")
        assert dataset.labels == ["lung: left", "liver"]


def test_another_id_column_does_not_turn_the_first_into_values(tmp_path):
    _, matrix = read(write(tmp_path, GCT_12.replace("\np", "\n")), id_column="description")
    assert contents(matrix)[:2] == (["7", "8"], ["GSM1", "GSM2"])


@pytest.mark.parametrize(
    ("text", "code"),
    [
        (GCT_12.replace("2\t2\t\t", "3\t2"), "wrong_count"),
        (GCT_12.replace("2\t2\t\t", "2\t5"), "wrong_count"),
        (GCT_12.replace("2\t2\t\t", "two\t2"), "bad_header"),
        ("#1.2\n1\t2\nb\ta\tDescription\tName\n2\t1\t3\t7\n", "bad_header"),
        (SERIES.removesuffix("!series_matrix_table_end\n"), "damaged_file"),
        ("^SERIES = GSE1\n!Series_title = family file\n", "no_matrix"),
    ],
    ids=["rows", "columns", "words", "ids last", "no end", "no table"],
)
def test_a_file_that_breaks_its_own_promises_is_refused(tmp_path, text, code):
    with refused(code):
        read(write(tmp_path, text))


def test_the_missing_mark_of_a_gct_is_missing_everywhere(tmp_path):
    text = (
        "#1.3\n2\t3\t1\t2\nid\tsymbol\ta\tb\tc\nlabel\tna\tx\t-666\ty\ngroup\tna\t-666.0\t1\t1\n"
        "p1\t-666\t1.5\t-666\t2\np2\tALB\t3\t4\t5\n"
    )
    source, matrix = read(write(tmp_path, text))
    assert contents(matrix)[2] == [[1.5, None, 2], [3, 4, 5]]
    assert matrix.rows.annotations == {"symbol": ["", "ALB"]}
    assert matrix.columns.annotations == {"label": ["x", "", "y"], "group": ["", "1", "1"]}
    assert "-666" in source.notes[-1]
    assert read(write(tmp_path, text.replace("1.5", "-540")))[1].values[0, 1] == -666
