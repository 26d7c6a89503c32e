"""Reading many classes a row: labels, gene sets, hierarchies, networks and other tables."""

import gzip

import numpy as np
import pandas as pd
import pytest

from pincom.datasets.files import InputFiles
from pincom.datasets.hierarchies import read_hierarchy
from pincom.datasets.memberships import read_exclusive, read_pairs, wants_pairs
from pincom.datasets.sources import read_gene_table, read_network
from pincom.errors import InputError
from pincom.model.hierarchy import Hierarchy
from pincom.schemas.options import LabelOptions, TrainOptions

TABLE = "id,label,x,y\nA,01.01|02,1,2\nB,01,3,1\nC,,0,5\nD,unknown,2,2\n"
GENES = "id,x,y\nA,1,2\nB,3,1\nC,0,5\nD,2,2\n"
OBO = """format-version: 1.2
[Term]
id: GO:0008150
name: biological_process

[Term]
id: GO:0000001
name: translation
alt_id: GO:0000009
is_a: GO:0008150 ! biological_process
[Term]
id: GO:0000002
name: initiation

relationship: part_of GO:0000001 ! translation
relationship: regulates GO:0000003

[Term]
id: GO:0000003
name: growth

[Term]
id: GO:0000004
is_obsolete: true
replaced_by: GO:0000003
"""


@pytest.fixture
def write(tmp_path):
    def file(name, content):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return file


def labels_of(write, table, options=None, **more):
    paths = {role: write(*named) for role, named in more.items()}
    found = read_pairs(InputFiles(write("t.csv", table), **paths), LabelOptions(**options or {}))
    return found.table.labels, found


@pytest.mark.parametrize(
    "text",
    [
        "parent\tchild\n01\t01.01\n01.01\t01.01.03\n",
        "01,01.01\n01.01,01.01.03",
        "\ufeffChild;Parent\r\n01.01;01\r\n\r\n;\r\n01.01.03; 01.01\r\n",
        "FunCat, release 2\n# a comment\nterm_id\tparent_id\n01.01\t01\n01.01.03\t01.01\n",
        '"","parent","child"\n"1","01","01.01"\n"2","01.01","01.01.03"\n',
        gzip.compress(b"01 01.01\n01.01 01.01.03\n"),
    ],
)
def test_a_hierarchy_reads_alike_however_it_was_saved(write, text):
    found = read_hierarchy(write("h", text), "h")
    assert found.parents == {"01": [], "01.01": ["01"], "01.01.03": ["01.01"]}


def test_titles_come_from_a_column_or_a_gmt_of_dotted_codes(write):
    table = write("h.csv", "parent,child,title\n,01,metabolism\n01,01.02,lipids\n")
    sets = write("h.gmt", "01\tmetabolism\tA\n01.02\tlipids\tA\n")
    for path in (table, sets):
        found = read_hierarchy(path, path.name)
        assert found.parents == {"01": [], "01.02": ["01"]}
        assert found.titles == {"01": "metabolism", "01.02": "lipids"}
    assert labels_of(write, TABLE, {"label_separator": "|"}, hierarchy=("h.gmt", sets.read_text()))[
        0
    ] == ["01|01.01|02", "01", "", ""]


def test_an_obo_file_gives_parents_by_the_chosen_relations_and_former_ids(write):
    path = write("go.obo", OBO)
    found = read_hierarchy(path, "go.obo")
    assert found.with_ancestors(["GO:0000002"]) == {"GO:0000002", "GO:0000001", "GO:0008150"}
    assert [found.term(name) for name in ("GO:0000009", "GO:0000004", "growth", "x")] == [
        *("GO:0000001", "GO:0000003", "GO:0000003", None)
    ]
    assert read_hierarchy(path, "go.obo", ["is_a"]).parents["GO:0000002"] == []


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,b\nb,c\nc,a\n", "cycle.*'b' > 'c' > 'a'"),
        ("a,a\n", "cycle"),
        ("a,b,c\nd,e,f\n", "Line 1 has 3 fields"),
        ("a\nb\n", "No term here has a parent"),
    ],
)
def test_a_broken_hierarchy_is_refused(write, text, cause):
    with pytest.raises(InputError, match=cause):
        read_hierarchy(write("h.csv", text), "h.csv")


def test_links_pass_through_terms_that_are_no_class():
    tree = Hierarchy.of([("a", "b"), ("b", "c"), ("d", "c"), ("c", "e")])
    assert tree.links(["e", "c", "a", "d"]).tolist() == [[2, 1], [3, 1], [1, 0]]
    assert tree.depths(["e", "c", "a", "d"]).tolist() == [3, 2, 1, 1]


def test_labels_gain_their_ancestors_but_not_the_root(write):
    tree = ("h.csv", "root,01\n01,01.01\nroot,02\n")
    labels, _ = labels_of(write, TABLE, {"label_separator": "|"}, hierarchy=tree)
    assert labels == ["01|01.01|02", "01", "", ""]


def test_a_label_that_the_hierarchy_lacks_is_refused_by_name(write):
    with pytest.raises(InputError, match="lacks 1 of the classes: '02'"):
        labels_of(write, TABLE, {"label_separator": "|"}, hierarchy=("h.csv", "01,01.01\n"))


def test_a_gaf_takes_titles_and_ancestors_from_an_obo_file_before_sizes_are_counted(write):
    pairs = [("A", "GO:0000002"), ("B", "GO:0000009"), ("C", "GO:0008150"), ("D", "GO:0000077")]
    gaf = "".join(f"db\t{g}1\t{g}\t\t{term}\t\t\t\tP" + "\t" * 8 + "\n" for g, term in pairs)
    files = {"labels": ("a.gaf", gaf), "hierarchy": ("go.obo", OBO)}
    labels, found = labels_of(write, GENES, **files)
    assert labels == ["GO:0000001|GO:0000002", "GO:0000001", "", "GO:0000077"]
    assert found.pairs.titles == ["translation", "initiation", ""]
    assert any("lacks 1 of the classes: 'GO:0000077'" in note for note in found.table.notes)
    for options in ({"min_set_size": 2}, {"sets": ["translation"]}):
        assert labels_of(write, GENES, options, **files)[1].pairs.classes == ["GO:0000001"]


def test_sets_join_a_hierarchy_by_their_descriptions_as_reactome_s_do(write):
    sets = ("r.gmt", "Signalling\tR-1\tA\nWnt\tR-2\tB\n")
    labels, found = labels_of(write, GENES, labels=sets, hierarchy=("h.txt", "R-1\tR-2\n"))
    assert labels == ["Signalling", "Signalling|Wnt", "", ""]
    assert found.pairs.hierarchy.links(found.pairs.classes).tolist() == [[0, 1]]


def test_probes_share_their_gene_s_classes_and_stay_together(write):
    table = "id,symbol,x,y\np1,A,1,2\np2,A,3,1\np3,B,0,5\np4,,2,2\n"
    sets = ("s.gmt", "S\tna\tA\tB\nT\thttp://t\tA\n")
    labels, found = labels_of(write, table, labels=sets)
    assert (labels, found.pairs.titles) == (["S|T", "S|T", "S", ""], ["", ""])
    assert found.table.groups == found.pairs.genes == ["A", "A", "B", ""]
    merged = {"id_map_column": "symbol", "collapse": "mean"}
    assert labels_of(write, table, merged, labels=sets)[0] == ["S|T", "S"]


def test_a_group_column_counts_beside_gene_sets(write):
    table = "id,group,x,y\nA,f1,1,2\nB,f1,3,1\nC,f2,0,5\nD,f3,2,2\n"
    found = labels_of(write, table, labels=("s.gmt", "S\tna\tA\n"))[1]
    assert found.table.groups == ["f1", "f1", "f2", "f3"]


def test_the_paper_s_rule_is_kept_on_request(write):
    files = InputFiles(write("t.csv", GENES), write("s.gmt", "S\tna\tA\tB\nT\tna\tA\tC\n"))
    asked = [TrainOptions(), TrainOptions(exclusive=True), TrainOptions(preset="paper")]
    assert [wants_pairs(files, options) for options in asked] == [True, False, False]
    assert read_exclusive(files, asked[1]).labels == ["", "S", "T", ""]
    listed = LabelOptions(label_separator="|", exclusive=True)
    assert read_exclusive(InputFiles(write("l.csv", TABLE)), listed).labels == ["", "01", "", ""]
    with pytest.raises(InputError, match="--label-separator"):
        wants_pairs(InputFiles(files.table, network=files.labels), TrainOptions())


@pytest.mark.parametrize(
    "text",
    [
        "A\tB\t2\nB\tC\t1\n",
        "weight,a,b\n2,A,B\n1,B,C\n",
        "gene_a,gene_b,confidence\nB,A,2\nA,B,1\nC,B,1\nC,C,1\nA,D,0\n",
        "Links of 2020\n\nfrom;to;weight\r\nA;B;0,8\r\nB;C;0,4\r\n",
        "protein1 protein2 fusion combined_score\nA B 0 900\nB C 7 450\n",
    ],
)
def test_a_network_reads_alike_however_it_was_saved(write, text):
    found = read_network(write("n", text), list("ABCD"))
    assert found.genes == list("ABC")
    np.testing.assert_allclose(found.links.matrix.toarray(), [[0, 1, 0], [1, 0, 0.5], [0, 0.5, 0]])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("A,B,1\nB,C,-1\n", "Line 2 has the weight '-1'"),
        ("A pp B\nB pp C\n", "Line 1 has the weight 'B'"),
        ("A,B\nB,C\nC,\n", "Line 3 names one gene"),
        ("X,Y\nY,Z\n", "None of the ids"),
        ("A,B,1,2\nB,C,1,2\n", "4 columns"),
        ("A,A\n", "No link joins"),
    ],
)
def test_a_broken_network_is_refused(write, text, cause):
    with pytest.raises(InputError, match=cause):
        read_network(write("n.csv", text), list("ABCD"))


def test_a_source_may_be_turned_and_have_its_genes_damaged_by_a_spreadsheet(write):
    table = pd.DataFrame({"u": [1.0, 2, 3], "v": [4.0, 5, 6]}, ["A", "2-Sep", "Z"])
    for frame in (table, table.T):
        found = read_gene_table(write("s.csv", frame.to_csv(index_label="id")), ["A", "SEPT2"])
        assert (found.genes, found.values.tolist()) == (["A", "SEPT2", "Z"], table.values.tolist())


@pytest.mark.parametrize("typed", ["TRANSPORT", "transport.", "\uff54ransport"])
def test_a_term_or_a_gene_that_is_typed_in_two_ways_is_one(tmp_path, typed):
    file = tmp_path / "links.csv"
    file.write_text(f"cell,transport\ntransport,1.1.11\n{typed},1.11.1\n", encoding="utf-8")
    parents = read_hierarchy(file, file.name).parents
    assert parents["1.1.11"] == parents["1.11.1"] == ["transport"]
    assert len(read_network(file, ["cell", "transport"]).genes) == 4
    assert len(read_network(file, ["cell", "transport", typed]).genes) == 5
