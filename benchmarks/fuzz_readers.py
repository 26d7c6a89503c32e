"""Fuzz the text readers with atheris. Any exception but a worded refusal is a fault.

python -m benchmarks.fuzz_readers -max_total_time=300

The flags are libFuzzer's; the name of a saved crash file runs that input alone.
"""

import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

_GAF_LINE = (
    b"DB\tP%d\t%s\t\tGO:000000%d\tref\tIDA\t\tP\tname\tY|Z\tprotein\ttaxon:1\t2020\tDB\t\t\n"
)
_MATRIX = b"gene,symbol,s1,s2,s3\np1,A,1,2,3\np2,B,4,5,6\n"
_SHEET = b"id,label\ns1,x\ns2,y\n"
_GENES, _BARCODES = b"p1\tA\np2\tB\n", b"s1\ns2\ns3\n"

SEEDS = [
    b'id,label,group,A,B\nx,"a b",1,1.5,\ny,b,2,NA,-4e1\n',
    b'Title;;\n"";"s1";"s2"\n"x";1,5;2\nlabel;a;b\n',
    b'"s1" "s2"\n"x" 1.5 2\n"y" NA 4\n',
    b"#1.2\n2\t2\nName\tDescription\ts1\ts2\nx\tA\t1\t2\ny\tB\t\t4\n",
    b"#1.3\n1\t2\t1\t1\nid\tsymbol\ts1\ts2\nlabel\tna\ta\tb\nx\tA\t1\t2\n",
    b'!Series_title\t"t"\n!Sample_characteristics_ch1\t"label: a"\t"label: b"\n'
    b'!series_matrix_table_begin\n"ID_REF"\t"s1"\t"s2"\nx\t1\t2\n!series_matrix_table_end\n',
    b"^DATABASE = Geo\n^SUBSET = 1\n!subset_description = a\n!subset_sample_id = GSM1\n"
    b"!subset_type = label\n!dataset_table_begin\nID_REF\tIDENTIFIER\tGSM1\nx\tA\t1\n"
    b"!dataset_table_end\n",
    b"GID\tORF\tNAME\tGWEIGHT\ts1\nAID\t\t\t\tARRY0X\nEWEIGHT\t\t\t\t1\nG1X\tx\tn\t1\t2\n",
    b"# c\nGeneid\tChr\tStart\tEnd\tStrand\tLength\ts1.bam\nx\t1\t5\t9\t+\t4\t2\n",
    b"A\tkind\tgene\nc\td\tstring\n\tclass\tmeta\n?\ta\tx\n1\tb\ty\n",
    b"%%MatrixMarket matrix coordinate integer general\n2 3 2\n1 1 5\n2 3 7\n",
    b"3 2 1\n# a b\n0 0 1\n",
    b"One\tna\tA\tC\nTwo\tna\tB\n",
    b"!gaf-version: 2.2\n" + _GAF_LINE % (1, b"A", 1) + _GAF_LINE % (2, b"B", 2),
    b"^Annotation\n!platform_table_begin\nID\tGene symbol\np1\tA\np2\tA///B\n!platform_table_end\n",
    _SHEET,
]


def read_every_way(data: bytes, folder: Path) -> list[tuple[Any, list[str], list[str]]]:
    """Offer the bytes as a matrix, as labels and as an id map; return the matrices that result."""
    from pincom.datasets.files import InputFiles
    from pincom.datasets.inspection import inspect_files
    from pincom.datasets.labelled import read_labelled
    from pincom.datasets.text.kernel import parse_lines
    from pincom.errors import InputError
    from pincom.schemas.options import LabelOptions

    files = {"matrix.mtx": data, "table": _MATRIX, "sheet": _SHEET}
    for name, content in (files | {"genes.tsv": _GENES, "barcodes.tsv": _BARCODES}).items():
        (folder / name).write_bytes(content)
    fuzzed, table, sheet = (folder / name for name in files)
    options = LabelOptions(collapse="mean")
    found = []
    with suppress(InputError):
        inspect_files(InputFiles(fuzzed), options).model_dump_json()
    for paths in ([fuzzed], [fuzzed, sheet], [table, fuzzed], [table, sheet, fuzzed]):
        with suppress(InputError):
            dataset = read_labelled(InputFiles(*paths), options)
            found.append((dataset.values, dataset.ids, dataset.features))
    with suppress(UnicodeDecodeError):
        parse_lines(data + b"\n", ",", ".", np.array([True, False, False]), 1e30)
    return found


def main() -> None:
    import atheris

    # numba must see the kernel's own bytecode.
    with atheris.instrument_imports(
        include=["pincom.datasets", "pincom.model.align"], exclude=["pincom.datasets.text.kernel"]
    ):
        import pincom.datasets.inspection  # noqa: F401

    with tempfile.TemporaryDirectory() as scratch:
        corpus = Path(scratch, "corpus")
        corpus.mkdir()
        for number, seed in enumerate(SEEDS):
            (corpus / str(number)).write_bytes(seed)
        given = any(not argument.startswith("-") for argument in sys.argv[1:])
        arguments = [*sys.argv, *([] if given else [str(corpus)])]
        atheris.Setup(arguments, lambda data: read_every_way(data, Path(scratch)))
        atheris.Fuzz()


if __name__ == "__main__":
    main()
