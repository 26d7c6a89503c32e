import pytest

from pincom.model.align import align, match_names
from tests.datasets.inputs import refused

GENES = ["ABCA7", "HLA-A", "NKX2-1", "Y_RNA", "AC000061.1", "C1orf112"]
ENSEMBL = [f"ENSG{at:011}" for at in range(6)]
ENTREZ = ["10347", "3105", "7080", "11", "1235", "55732"]
ALL = list(range(6))
CELLS = ["AAACCTGAGAAACCAT", "AAACCTGAGAAACCGC", "TTTGTCATCTTTAGTC"]


def written(form):
    return [form.format(s=s, e=e, n=n) for s, e, n in zip(GENES, ENSEMBL, ENTREZ, strict=True)]


@pytest.mark.parametrize(
    "form",
    [
        *("{s}|{n}", "{n}|{s}", "{s} ({n})", "{s}..{n}.", "{s}_{n}", "{s}|{e}", "{e}.12|{s}"),
        *("{e}_{s}", "{s}_{e}", "{e}:{s}", "{s} ({e})", "{s}-{e}", "{e}.{s}"),
        *("{e}|{s}|lncRNA", "-|{e}.2|{s}-201|{s}|", "{s}__chr7", "gene-{s}", "GRCh38_premrna_{s}"),
        *("GRCh38_{s}", "hg19___{s}", "GRCh38-{s}", "GRCh38-2020-A_{s}", "my_ref_{s}"),
    ],
)
def test_what_a_pipeline_adds_to_each_gene_is_seen_through_on_either_side(form):
    names = written(form)
    assert match_names(names, GENES).places == match_names(GENES, names).places == ALL
    assert match_names(names, written("{s}|{e}")).places == ALL
    for part, ids in (("{e}", ENSEMBL), ("{n}", ENTREZ)):
        assert part not in form or match_names(names, ids).places == ALL
    assert names[0] in match_names(names, GENES).notes()[0]


@pytest.mark.parametrize(
    ("given", "wanted"),
    [
        (["DDR1 /// MIR4640", "DDR1|MIR4640", "DDR1 /// MIR4640|780"], ["DDR1", "MIR4640"]),
        ([f"ILMN_{n}" for n in ENTREZ], ENTREZ),
        ([f"{gene}.1" for gene in GENES[:2]], GENES[:2]),
        (written("protein:{s}"), GENES),
        ([f"{cell}-{well}" for cell in CELLS for well in (1, 2)], CELLS),
        (["TCGA-A1-0001-06A-11R"], ["TCGA-A1-0001-01A-11R"]),
        (["TCGA-A1-0001-11A", "TCGA-A1-0002-10A"], ["TCGA-A1-0001", "TCGA-A1-0002-01"]),
        (["TCGA-A1-0001"], ["TCGA-A1-0001-01", "TCGA-A1-0001-06"]),
    ],
)
def test_names_that_only_look_alike_stay_unmatched(given, wanted):
    assert match_names(given, wanted).found == 0


def test_two_genomes_are_never_mixed():
    human, mouse = written("GRCh38_{s}"), [f"mm10___{gene.capitalize()}" for gene in GENES]
    assert match_names(mouse + human[1:], GENES).places == [-1] * 6 + ALL[1:]
    assert match_names(GENES, mouse + human[1:]).places == [-1, 6, 7, 8, 9, 10]
    both = human + written("Mmul10_{s}")
    with refused("ambiguous_feature", "GRCh38", "Mmul10"):
        align(match_names(both, GENES), both, GENES, None)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [("{}-1", "{}"), ("{}", "{}_1"), ("{}-1_2", "{}-1"), ("pbmc_{}-1", "{}-1"), ("{}.1", "{}-1")],
)
def test_cell_barcodes_match_in_spite_of_a_suffix(ours, theirs):
    given, wanted = ([form.format(cell) for cell in CELLS] for form in (ours, theirs))
    assert match_names(given, wanted).places == [0, 1, 2]


def test_a_barcode_that_two_runs_share_by_chance_is_not_one_cell():
    others = [f"{cell}-2" for cell in (CELLS[0], "C" * 16, "G" * 16)]
    assert match_names([f"{cell}-1" for cell in CELLS], others).found == 0


@pytest.mark.parametrize("length", [12, 15, 16, 20])
@pytest.mark.parametrize("mark", ["-", "."])
def test_a_tcga_barcode_matches_its_first_fields(length, mark):
    aliquots = [f"TCGA-A1-000{at}-01A-11R-A144-07" for at in range(3)]
    given, short = [one.replace("-", mark) for one in aliquots], [one[:length] for one in aliquots]
    assert match_names(given, short).places == match_names(short, given).places == [0, 1, 2]
