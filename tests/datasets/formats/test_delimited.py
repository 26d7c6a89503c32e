import gzip
import io
import zipfile

import pytest

from tests.datasets.inputs import contents, read, refused, write

CLEAN = "id,A,B\nx,1.5,2\ny,,-4e1\n"
EXPECTED = (["x", "y"], ["A", "B"], [[1.5, 2.0], [None, -40.0]])


def zipped(**members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


SAVED_AS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "gzip": gzip.compress(CLEAN.encode()),
    "zip": zipped(table=CLEAN),
    "all quoted": '"id","A","B"\n"x","1.5","2"\n"y","","-4e1"\n',
    "spaces": "ID , A , B\n x , 1.5 , 2\ny, NA, -4e1 \n",
    "write.table": '"A" "B"\n"x" 1.5 2\n"y" NA -40\n',
    "write.table with tabs": "A\tB\nx\t1.5\t2\ny\tNaN\t-40\n",
    "write.csv": '"","A","B"\n"x",1.5,2\n"y",NA,-40\n',
    "write.csv2": '"";"A";"B"\n"x";1,5;2\n"y";NA;-40\n',
    "row numbers before the ids": '"id" "A" "B"\n"1" "x" 1.5 2\n"2" "y" null -40\n',
    "pandas index before the ids": ",id,A,B\n0,x,1.5,2\n1,y,,-40\n",
    "quoted decimal commas": 'id,A,B\nx,"1,5",2\ny,,-40\n',
    "title": "My experiment,,\n,,\n" + CLEAN,
    "comments": "# made by a tool, version 2, today\nid,A,B\nx,1.5,2\n# note\ny,,-40\n",
    "commented header": "#gene,A,B\nx,1.5,2\ny,,-40\n",
    "empty rows": "\nid,A,B\n\nx,1.5,2\n  \n,,\ny,,-40\n,,\n\n",
    "separator after each line": CLEAN.replace("\n", ",\n"),
    "separator after each row": "id,A,B\nx,1.5,2,\ny,,-40,\n",
    "ids last": "A,B,sample\n1.5,2,x\n,-40,y\n",
    "descriptions": 'id,note,A,B\nx,"two\nlines; a, b",1.5,2\ny,5" disc,,-40\n',
    "entrez ids beside the symbols": "symbol,entrez_id,A,B\nx,7157,1.5,2\ny,672,,-40\n",
    "row numbers before the samples": '"","sample","A","B"\n"1","x",1.5,2\n"2","y",NA,-40\n',
    "loci": "gene,chr,start,end,A,B\nx,1,5,9,1.5,2\ny,2,5,9,,-40\n",
    "total": CLEAN + "Total,1.5,-38\n",
    "htseq": CLEAN + "__no_feature,9,9\n",
    "pcl": "YORF\tNAME\tGWEIGHT\tA\tB\nEWEIGHT\t\t\t1\t1\nx\t12\t1\t1.5\t2\ny\t13\t1\t\t-40\n",
    "cdt": "GID\tORF\tNAME\tGWEIGHT\tA\tB\nAID\t\t\t\tARRY0X\tARRY1X\n"
    "GENE1X\tx\tn\t1\t1.5\t2\nGENE0X\ty\tn\t1\t\t-40\n",
    "featureCounts": "# Program:featureCounts\nGeneid\tChr\tStart\tEnd\tStrand\tLength\tA\tB\n"
    "x\t1\t5\t9\t+\t4\t1.5\t2\ny\t1;1\t5;7\t6;9\t+;+\t3\t\t-40\n",
    "orange": "A\tB\tkind\tgene\nc\tcontinuous\t0 1\tstring\n\t\tclass\tmeta\n"
    "1.5\t2\t0\tx\n?\t-40\t1\ty\n",
}


@pytest.mark.parametrize("way", SAVED_AS)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, way):
    assert contents(read(write(tmp_path, SAVED_AS[way]))[1]) == EXPECTED


def test_ids_stay_as_written(tmp_path):
    _, matrix = read(write(tmp_path, "id,A\nNA,1\nnan,2\n007,3\n1.0,4\n1e5,5\n"))
    assert matrix.rows.ids == ["NA", "nan", "007", "1.0", "1e5"]


def test_a_table_without_ids_loses_no_feature(tmp_path):
    source, matrix = read(write(tmp_path, "V1,V2,label\n1,2,a\n3,4,b\n"))
    assert contents(matrix) == (["1", "2"], ["V1", "V2"], [[1, 2], [3, 4]])
    assert "numbered" in source.notes[0]


def test_role_columns_are_never_measurements_even_if_numeric(tmp_path):
    table = "patient_no,Label,group,dose,A\n7,1,3,10,0.5\n8,2,3,20,0.7\n"
    _, matrix = read(write(tmp_path, table), id_column="patient_no", ignore_columns="dose")
    assert contents(matrix) == (["7", "8"], ["A"], [[0.5], [0.7]])
    assert matrix.rows.annotations["Label"] == ["1", "2"]


def test_repeated_column_names_are_kept_as_written(tmp_path):
    assert read(write(tmp_path, "id,A,A\nx,1,2\n"))[1].columns.ids == ["A", "A"]


def test_commas_that_may_group_thousands_wait_for_the_option(tmp_path):
    path = write(tmp_path, "id\tA\tB\nx\t1,234\t5,678\n")
    with refused("ambiguous_number", "Line 2", "1,234", "--decimal-comma"):
        read(path)
    assert read(path, decimal_comma=True)[1].values.tolist() == [[1.234, 5.678]]


@pytest.mark.parametrize(
    ("table", "code", "words"),
    [
        (CLEAN + "z,high,1\n", "not_a_number", ["Line 4", "'A'", "high"]),
        (CLEAN + "z,1_000,1\n", "not_a_number", ["1_000"]),
        (CLEAN + "z,-,1\n", "not_a_number", ["Line 4"]),
        (CLEAN + "z,1,-Inf\n", "infinite_value", ["Line 4", "-Inf"]),
        (CLEAN + "z,1,1e999\n", "infinite_value", ["1e999"]),
        ("id,A,B\nx,-Inf,1\ny,-Inf,2\n", "infinite_value", ["Line 2"]),
        ("id,A,B\nx,low,1\ny,low,2\nz,0.5,3\n", "not_a_number", ["Line 2", "low"]),
        (CLEAN + "z,1\n", "wrong_width", ["Line 4", "few"]),
        (CLEAN + "z,1,2,3\n", "wrong_width", ["Line 4", "many"]),
        ("id,A,B\nx,1,2,3\n", "wrong_width", ["Line 2", "many"]),
        ("id;A;B\nx;1,5;2\ny;1.5;2\n", "ambiguous_number", ["decimal"]),
        ("x,1.5,2\ny,3,4\n", "no_header", ["header"]),
        ("id,A,,B\nx,1,2,3\n", "unnamed_column", ["Column 3"]),
        ("id,label,LABEL,A\nx,a,b,1\n", "duplicate_columns", ["label"]),
        ('id,note,A,B\nx,"a,1,2\ny,b",3,4\n', "bad_quotes", ["Line 2"]),
        ("", "empty_file", []),
        (CLEAN.encode("utf-16"), "not_utf8", ["UTF-8"]),
        ("id,A\né,1\n".encode("latin-1"), "not_utf8", ["UTF-8"]),
        (gzip.compress(CLEAN.encode())[:-12], "damaged_file", ["cut short"]),
        (zipped(one=CLEAN, two=CLEAN), "unknown_format", ["'one', 'two'"]),
        (b"\xd0\xcf\x11\xe0old", "unknown_format", [".xlsx"]),
    ],
    ids=lambda value: value if isinstance(value, str) and "_" in value and "," not in value else "",
)
def test_a_fault_is_refused_with_its_place(tmp_path, table, code, words):
    with refused(code, "mine.csv", *words):
        read(write(tmp_path, table, "mine.csv"))
