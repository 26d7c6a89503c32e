import pytest

from pincom.datasets.files import InputFiles
from pincom.datasets.gene_sets import read_gene_sets
from pincom.datasets.labels import class_names, label_candidates, read_label_table
from tests.datasets.inputs import labelled, refused, write

MATRIX = "gene,s1,s2,s3\nTP53,1,2,3\nALB,4,5,6\nSEPT2,7,8,9\nEGFR,1,1,2\n"
GMT = "Repair, fast\tR1\tTP53\tEGFR\tBRCA1\nBlood\tR2\tALB\tEGFR\nShape\tR3\tSEPT2\n"


def gaf_line(accession, symbol, term, synonyms="", qualifier="", aspect="P"):
    fields = ["DB", accession, symbol, qualifier, term, "ref", "IDA", "", aspect, "", synonyms]
    return "\t".join(fields + [""] * 6) + "\n"


def said(dataset):
    return " ".join(dataset.notes)


def test_labels_are_trimmed_and_otherwise_kept_as_written(tmp_path):
    names = [" CD4+ T ", "CD4- T", "NK/T", "1", "", "NA", "CD4+\u00a0T"]
    dataset = labelled(
        tmp_path, "id,label,A\n" + "".join(f"r{n},{x},1\n" for n, x in enumerate(names))
    )
    assert dataset.labels == ["CD4+ T", "CD4- T", "NK/T", "1", "", "", "CD4+ T"]
    assert dataset.features == ["A"]
    assert "'NA' count as unlabelled" in said(dataset)
    assert "differ only" not in said(dataset)


@pytest.mark.parametrize("twin", ["b cell", "B  cell", "B_cell", "B-cell", "B cell."])
def test_other_spellings_join_the_commonest_and_are_named(tmp_path, twin):
    table = f"id,label,A\nw,{twin},0\nx,B cell,1\ny,B cell,2\n"
    dataset = labelled(tmp_path, table)
    assert dataset.labels == ["B cell"] * 3
    assert f"{twin!r} (1) as 'B cell'" in said(dataset)
    assert labelled(tmp_path, table, keep_labels=[twin]).labels[0] == twin


@pytest.mark.parametrize(
    "names",
    [
        ["AA", "Aa", "aa"],
        ["1.1", "1.10", "01", "1"],
        ["c1_11", "c11_1"],
        ["None", "Mild", "Severe"],
        ["-", "+", "++"],
        ["ND", "T2D", "T1D"],
        ["Null", "WT", "Het"],
        ["none", "treated"],
        ["Unknown primary", "Other", "NK", "Normal"],
    ],
)
def test_real_classes_stay_as_written(names):
    assert class_names(names) == (names, [])


@pytest.mark.parametrize(
    "word",
    [
        *("Unknown", "UNASSIGNED", "unlabeled", "not determined", "[Not Available]", "N/A", "n.a."),
        *("none", "?", "-", "--", "N.D.", "Unknown_2", "-666"),
    ],
)
def test_a_placeholder_is_no_class_unless_it_is_kept(tmp_path, word):
    table = f"id,label,A\nx,B,1\ny,T,2\nz,{word},3\n"
    dataset = labelled(tmp_path, table)
    assert dataset.labels == ["B", "T", ""]
    assert f"{word!r} count as unlabelled" in said(dataset)
    assert labelled(tmp_path, table, keep_labels=[word]).labels == ["B", "T", word]


def test_true_labels_are_read_as_the_model_spells_its_classes(tmp_path):
    files = InputFiles(write(tmp_path, "id,label\nx,tcell\ny,Unknown\nz,None\n"))
    assert read_label_table(files, "xyz", classes=["Tcell", "B"]) == {"x": "Tcell"}
    assert read_label_table(files, "yz", classes=["None", "B"]) == {"z": "None"}


def test_a_patient_is_not_taken_for_the_classes_of_a_sheet(tmp_path):
    sheet = "id,patient,kind\ns1,x,a\ns2,x,b\ns3,y,a\n"
    assert labelled(tmp_path, MATRIX, sheet).labels == ["a", "b", "a"]


@pytest.mark.parametrize("unused", [{"aspect": "C"}, {"qualifier": "NOT|involved_in"}])
def test_a_gene_never_gets_the_term_of_one_whose_synonym_it_is(tmp_path, unused):
    gaf = "".join(
        [
            gaf_line("P1", "OTHER", "GO:0000001", "ALB|shared"),
            gaf_line("P2", "ALB", "GO:0000002", "shared", **unused),
            gaf_line("P3", "TP53", "GO:0000003", "UNLISTED"),
        ]
    )
    among = read_gene_sets(write(tmp_path, gaf), "P").among(["ALB", "shared", "TP53", "UNLISTED"])
    assert among == {"GO:0000001": set(), "GO:0000003": {"TP53"}}


def test_a_transposed_table_has_its_labels_and_groups_in_rows(tmp_path):
    dataset = labelled(tmp_path, "id,x,y,z\ngroup,1,2,2\nA,1,2,3\nB,4,5,6\nlabel,T,T,B\n")
    assert (dataset.ids, dataset.features) == (["x", "y", "z"], ["A", "B"])
    assert (dataset.labels, dataset.groups) == (["T", "T", "B"], ["1", "2", "2"])
    assert dataset.values.tolist() == [[1, 4], [2, 5], [3, 6]]


def test_without_labels_the_refusal_offers_the_candidates(tmp_path):
    with refused("no_labels", "'subtype' ('a', 'b')", "--label-column"):
        labelled(tmp_path, "id,subtype,A\nx,a,1\ny,b,2\nz,a,3\n")


@pytest.mark.parametrize(
    ("table", "options", "code", "word"),
    [
        ("id,label,A\nx,a,1\nx,b,2\n", {}, "duplicate_ids", "'x'"),
        ("id,label,A\nx,a,1\n,b,2\n", {}, "missing_id", "Row 2"),
        ("id,label,A,A\nx,a,1,2\n", {}, "duplicate_features", "--collapse"),
        ("id,label,A\nx,a,1\n", {"group_column": "site"}, "no_such_column", "'site'"),
        ("id,label,A\nx,a,1\n", {"transpose": True}, "wrong_orientation", "--transpose"),
        ("id,label\nx,a\n", {}, "empty_table", "no column of numbers"),
    ],
)
def test_a_table_that_cannot_be_learnt_from_is_refused(tmp_path, table, options, code, word):
    with refused(code, word):
        labelled(tmp_path, table, **options)


@pytest.mark.parametrize(
    "sheet",
    [
        "id,label\ns3,b\ns1,a\ns9,b\n",
        "s3\tb\ns1\ta\ns9\tb\n",
        '"kind"\n"s3" "b"\n"s1" "a"\n"s9" "b"\n',
        "file;Label;short\nf3;b;s3\nf1;a;s1\nf9;b;s9\n",
        "sample,group\nS3,b\nS1,a\nS9,b\n",
        "sample,knockout,label\ns3,ALB,b\ns1,TP53,a\ns9,ALB,b\n",
    ],
    ids=["plain", "no header", "write.table", "ids last", "other case", "a column of genes"],
)
def test_a_sheet_is_joined_by_id_and_the_leftovers_are_reported(tmp_path, sheet):
    dataset = labelled(tmp_path, MATRIX, sheet)
    assert (dataset.ids, dataset.labels) == (["s1", "s2", "s3"], ["a", "", "b"])
    assert dataset.groups is None
    assert "unlabelled: 's2'" in said(dataset)
    assert "not in the matrix: 's9'" in said(dataset).lower()


def test_row_numbers_in_a_sheet_are_not_taken_for_entrez_ids(tmp_path):
    matrix = "GeneID,s1,s2\n1,5,6\n2,7,8\n"
    assert labelled(tmp_path, matrix, "id,sample,label\n1,s2,b\n2,s1,a\n").ids == ["s1", "s2"]


def test_labels_that_are_also_column_names_are_not_taken_for_ids(tmp_path):
    matrix = "GeneID,liver,lung\n1,5,6\n2,7,8\n3,1,2\n4,3,4\n"
    dataset = labelled(tmp_path, matrix, "n,label\n1,liver\n2,lung\n3,lung\n4,liver\n")
    assert dataset.labels == ["liver", "lung", "lung", "liver"]


def test_genes_without_a_name_are_left_out_of_the_features(tmp_path):
    dataset = labelled(tmp_path, MATRIX + ",1,1,1\n,2,2,2\n", "id,label\ns1,a\ns2,b\n")
    assert dataset.features == ["TP53", "ALB", "SEPT2", "EGFR"]
    assert "2 feature(s) have no name" in said(dataset)


def test_the_id_column_may_be_one_of_the_sheet(tmp_path):
    sheet = "before,after,label\ns1,s2,a\ns2,s1,b\n"
    assert labelled(tmp_path, MATRIX, sheet, id_column="after").labels == ["b", "a", ""]
    with refused("no_such_column", "'later'"):
        labelled(tmp_path, MATRIX, sheet, id_column="later")


def test_a_sheet_may_name_the_samples_of_featurecounts_without_their_paths(tmp_path):
    matrix = "Geneid\tChr\tStart\tEnd\tStrand\tLength\t/d/a.bam\t/d/bAligned.out.bam\n"
    dataset = labelled(tmp_path, matrix + "g\t1\t1\t2\t+\t2\t5\t6\n", "id,label\nb,B\na,A\n")
    assert dataset.labels == ["A", "B"]


def test_ids_on_both_sides_wait_for_a_flag(tmp_path):
    matrix, sheet = "id,x,y\nx,1,2\ny,3,4\n", "id,label\nx,a\ny,b\n"
    with refused("ambiguous_orientation", "--transpose", "--no-transpose"):
        labelled(tmp_path, matrix, sheet)
    assert labelled(tmp_path, matrix, sheet, transpose=True).values.tolist() == [[1, 3], [2, 4]]
    assert labelled(tmp_path, matrix, sheet, transpose=False).values.tolist() == [[1, 2], [3, 4]]


@pytest.mark.parametrize(
    ("labels", "code"),
    [
        ("id,label\ns1,a\ns1,b\ns2,b\n", "duplicate_ids"),
        ("id,label\nother,a\n", "no_ids_in_common"),
        ("id,sex,site\ns1,f,x\ns2,m,x\ns3,f,y\n", "no_labels"),
        ("3 2 1\n# a b\n1 0 0\n", "ambiguous_labels"),
        ("3 2 1\n# a b\na b\n", "wrong_count"),
        ("5 2 1\n# a b\na b a b a\n", "wrong_count"),
        ("#numeric\n#age\n1 2 3\n", "numeric_labels"),
    ],
)
def test_a_label_file_that_leaves_a_doubt_is_refused(tmp_path, labels, code):
    with refused(code):
        labelled(tmp_path, MATRIX, labels)


@pytest.mark.parametrize("line", ["a a b", "0 0 1", "1\t1\t2", "A A B"])
def test_cls_labels_go_by_position(tmp_path, line):
    assert labelled(tmp_path, MATRIX, f"3 2 1\r\n# a b\r\n{line}\r\n").labels == ["a", "a", "b"]


def test_cls_names_need_not_come_in_order(tmp_path):
    assert labelled(tmp_path, MATRIX, "3 2 1\n#a b\nb a a\n").labels == ["b", "a", "a"]


def test_a_cls_cannot_orient_a_square_matrix(tmp_path):
    with refused("ambiguous_orientation"):
        labelled(tmp_path, "id,s1,s2\nx,1,2\ny,3,4\n", "2 2 1\n# a b\na b\n")


@pytest.mark.parametrize(
    ("options", "labels", "shared"),
    [
        ({}, ["Repair, fast", "Blood", "Shape", ""], 1),
        ({"sets": ["Repair, fast", "shape"]}, ["Repair, fast", "", "Shape", "Repair, fast"], 0),
        ({"sets": ["R2,Shape"]}, ["", "Blood", "Shape", "Blood"], 0),
        ({"min_set_size": 2}, ["Repair, fast", "Blood", "", ""], 1),
    ],
)
def test_genes_in_several_chosen_sets_stay_unlabelled(tmp_path, options, labels, shared):
    dataset = labelled(tmp_path, MATRIX.replace("SEPT2", "2-Sep"), GMT, **options)
    assert dataset.labels == labels
    assert f"{shared} lie in several" in said(dataset)


def test_a_choice_of_sets_that_cannot_work_is_refused(tmp_path):
    with refused("no_such_set", "'Repair, fast'"):
        labelled(tmp_path, MATRIX, GMT, sets=["repair"])
    with refused("too_few_classes", "--sets"):
        labelled(tmp_path, MATRIX, GMT, max_set_size=1)


def test_a_gaf_matches_synonyms_and_honours_not(tmp_path):
    gaf = "!gaf-version: 2.2\n" + "".join(
        [
            gaf_line("P1", "p53", "GO:0000001", "TP53|shared"),
            gaf_line("P1", "p53", "GO:0000002", "TP53|shared", qualifier="NOT|involved_in"),
            gaf_line("P2", "ALB", "GO:0000002", "shared"),
            gaf_line("P2", "ALB", "GO:0000003", aspect="C"),
            gaf_line("P3", "EGFR", "GO:0008150"),
        ]
    )
    assert labelled(tmp_path, MATRIX, gaf, aspect="P").labels == [
        "GO:0000001",
        "GO:0000002",
        "",
        "",
    ]
    among = read_gene_sets(write(tmp_path, gaf)).among(["shared", "P2", "TP53"])
    assert (among["GO:0000001"], among["GO:0000003"]) == ({"TP53"}, {"P2"})


def test_true_labels_are_read_for_the_ids_of_a_batch(tmp_path):
    files = InputFiles(write(tmp_path, "sample,truth\nx, T\ny,\nq,B\n"))
    assert read_label_table(files, ["x", "y", "z"]) == {"x": "T"}


def test_a_pathogens_gene_in_a_human_set_is_not_taken_for_its_human_namesake(tmp_path):
    sets = read_gene_sets(write(tmp_path, "Infection\tna\tptpA\tCD3D\tC1ORF112\n"))
    assert sets.among(["PTPA", "Cd3d", "C1orf112"]) == {"Infection": {"Cd3d", "C1orf112"}}
    assert sets.among(["ptpA"]) == {"Infection": {"ptpA"}}
    typed = read_gene_sets(write(tmp_path, "Infection\tna\tptpa\tcd3d\n"))
    assert typed.among(["PTPA"]) == {"Infection": {"PTPA"}}


def test_gene_sets_of_another_species_are_refused_as_such(tmp_path):
    sets = write(tmp_path, "One\tna\tACT1\tYAL1\nTwo\tna\tYBR2\n", "yeast.gmt")
    with refused("too_few_classes", "Only 1 of", "species"):
        labelled(tmp_path, "id,A\nACT1,1.5\nCD3D,2\n", sets)


def test_counts_that_few_rows_share_are_not_offered_as_labels():
    annotations = {"n_genes": [str(n // 2) for n in range(100)], "cluster": ["1", "2"] * 50}
    assert list(label_candidates(annotations)) == ["cluster"]


def test_a_cls_is_refused_where_labels_must_come_with_ids(tmp_path):
    with refused("no_labels", "by position"):
        read_label_table(InputFiles(write(tmp_path, "3 2 1\n# a b\na a b\n")), ["x", "y", "z"])
