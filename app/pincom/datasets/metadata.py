"""Tell the columns that describe a sample from those that measure it.

The name decides where it can (`metadata_kind`). Beside genes, a column also counts as metadata if
it is named unlike the others and has a clinical word in its name, or whole numbers for values.
"""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import compress
from typing import Literal, cast

import numpy as np

from pincom.arrays import Bools, Floats, dense, evenly
from pincom.datasets.cells import cell_text
from pincom.datasets.matrix import Axis, Matrix

Kind = Literal["person", "batch", "computed", "trait"]

# The patterns fit names in small letters, without separators. A number is no qualifier, as
# `patient_1` and `batch2` name samples.
_PERSON = (
    "patient|donor|subject|subj|individual|indiv|participant|person|volunteer|mouse|animal"
    "|speaker|(case|pt|pat|ind|family)(?=id)|litter"
)
_BATCH = (
    "batch|plate|lane|run|flowcell|chip|slide|pool|library|site|cent(er|re)|hospital|institution"
    "|lab|cohort|study|dataset|experiment|replicate|(bio|tech)rep|rep(?!$)|origident|sample"
    "|specimen|sentrix"
)
_TRAIT = (
    "age|sex|gender|race|ethnicity|bmi|weight|height|smok(er|ing)|packyears|menopaus(e|al)|ecog"
    "|karnofsky|stage|grade|gleason|(tumou?r|lesion)size|lymphnodes?|survival|followup|vital"
    "|death|dead|deceased|censor(ed)?|relapse|recurrence|metastasis|response|treatment|dose"
    "|timepoint|visit|purity|ploidy|cellularity|viability|doublets?|scrublet|phase|pseudotime"
    "|(lib|library)size|sizefactors?|normfactors?|depth|time|status|event|condition"
    "|genotype|diagnosis|tissue|celltype"
)
# Words that may stand before a name, as in `rna_batch`, or after it, as in `age_in_years`.
_PREFIX = (
    "(seq|sequencing|rna|rnaseq|dna|library|lib|prep|extraction|processing|collection|scan|array"
    "|bio|biological|tech|technical|experimental|study|clinical|clin|bcr|tissuesource|source"
    "|submitter|tumou?r|cancer|disease|path|patholog(y|ic|ical)|histolog(y|ic|ical)|neoplasm|ajcc"
    "|figo|tnm|who|overall|(disease|progression|relapse|recurrence|event)free|diagnosis|predicted"
    "|is|cellcycle|dpt|patient|donor|subject|sample|mouse){0,3}"
)
_ID_SUFFIX = "(ids?|identifier|no|nr|num|number|code|barcode|name|index|idx|uuid|label){0,2}"
_UNIT_SUFFIX = (
    f"(at(diagnosis|dx|death|surgery|onset)|in|years?|yrs?|months?|weeks?|days?|time|status|event"
    f"|score|group|class|numeric|estimate|kg|cm|mm){{0,3}}{_ID_SUFFIX}"
)
_QUALITY = (
    r"n(count|feature)[a-z]+|(log1p|log10|log)?(n|num|total)(genes?|counts?|umis?|reads|features)"
    r"(by(counts)|detected|mt|ribo|hb|mito)?|(percent|pct|frac|fraction)(counts\w*|mt|mito\w*"
    r"|ribo\w*|rb|hb|dup\w*|mapped)|(mt|mito|ribo)(percent|pct|ratio|frac|fraction)|subsets\w+"
    r"|log10genesperumi|(s|g2m|stromal|immune|estimate)score|rin(score|value|number|e)?|dv200|pmi"
    r"|rnaintegrity(number)?|scdblfinder\w+|pann\d\w+|(mapping|mapped|duplication)(rate|reads)"
)
_EMBEDDING = r"x?(\w{0,8}umap|tsne|pca?|harmony|phate|diffmap|scvi)\d{1,3}|(umap|tsne)[xyz]"
_OUTCOME = r"(os|pfs|dfs|rfs|dss|efs|dmfs|pfi|dfi)(time|months?|days?|years?|status|event)?"
_NAME = re.compile(
    f"(?P<person>{_PREFIX}({_PERSON}){_ID_SUFFIX})|(?P<batch>{_PREFIX}({_BATCH}){_ID_SUFFIX}|rep)"
    r"|(?P<computed>([a-z]*clusters?|leiden|louvain|kmeans)(ids?|labels?)?"
    rf"|(\w*snn|leiden|louvain|clusters?)(res|r)\d+|(leiden|louvain)\d+|{_QUALITY})"
    f"|(?P<trait>{_PREFIX}({_TRAIT}|[tnm]stage){_UNIT_SUFFIX}|{_EMBEDDING}|{_OUTCOME}"
    r"|(days|months|years|time)to[a-z]+)"
)
_KEYWORD = re.compile(
    f"{_PERSON}|{_BATCH}|{_TRAIT}|clusters?|score|status|percent|pct|qc|time|days|months|years"
)
_ENDS_IN_BATCH = re.compile(r".*[\W_](batch|plate|lane)([\W_]?id)?", re.IGNORECASE)
_ORGAN = re.compile(r"(tumou?r|cancer|disease).?site", re.IGNORECASE)
_SEPARATORS = re.compile(r"[:.]ch\d$| \(ch\d\)$|[\W_]+")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
# Names of genes and cell lines too: metadata only if the table also has the columns on the right.
_HOMONYMS = {
    re.compile(r"EFS|Efs|efs|DSS"): {"os"},
    re.compile(r"PC-?\d+", re.IGNORECASE): {"pc1", "pc2"},
    re.compile(r"PCA\d+", re.IGNORECASE): {"pca1", "pca2"},
}
# The first that fits is a name's style. Any other name is in the style "words".
_STYLES = {
    "code": re.compile(r"(?!.*[a-z]{3})(.*\d.*|[^_ ]*)|.*\dorf\d.*|C[XY]orf.*", re.DOTALL),
    "mouse symbol": re.compile(r"(mt-)?[A-Z\d][^_ ]*"),
    "numbered": re.compile(r".*\d.*"),
}
_LONGEST_NAME = 60
_SAMPLED = 200
_MANY_FEATURES = 100
_LEAST_GENES = 5
_LEAST_ROWS = 8
_LEAST_ALIKE = 5


def metadata_kind(name: str) -> Kind | None:
    """What a column of this name says about a sample, if the name alone tells.

    >>> [metadata_kind(name) for name in ("Patient ID", "percent.mt", "patient_1", "RIN1")]
    ['person', 'computed', None, None]
    """
    if len(name) > _LONGEST_NAME:
        return None
    found = _NAME.fullmatch(_normalised(name))
    return cast(Kind, found.lastgroup) if found else None


def names_metadata(name: str) -> bool:
    """Whether a name is that of metadata and of no gene or cell line."""
    return metadata_kind(name) is not None and not any(form.fullmatch(name) for form in _HOMONYMS)


def _normalised(name: str) -> str:
    return _SEPARATORS.sub("", name).casefold()


def grouping_kind(name: str) -> Kind | None:
    """The kind of an annotation that may group rows: "person", "batch", or else None."""
    kind = metadata_kind(name) or ("batch" if _ENDS_IN_BATCH.fullmatch(name) else None)
    return kind if kind in ("person", "batch") and not _ORGAN.search(name) else None


def find_metadata(matrix: Matrix) -> list[str]:
    """The columns of numbers that describe the rows, by their names and then by their values."""
    names = matrix.columns.ids
    kinds = _kinds_by_name(names)
    others = [at for at in range(len(names)) if at not in kinds]
    if others and [names[at] for at in kinds] == ["RIN"] and _rin_is_gene(matrix, [*kinds], others):
        kinds = {}
    traits = list(kinds.values()).count("trait")
    # A few markers among more clinical numbers, such as PSA and LDH, are clinical too.
    if len(others) < min(traits, _LEAST_GENES) or not _are_genes([names[at] for at in others]):
        # Clinical numbers or components are then what there is to learn from.
        features = ("trait",) if others else ("trait", "computed")
        return [names[at] for at, kind in kinds.items() if kind not in features]
    return [names[at] for at in sorted(kinds.keys() | _unlike_the_genes(matrix, others))]


def _kinds_by_name(names: Sequence[str]) -> dict[int, Kind]:
    """By position. PC3 is a cell line, unless PC1 and PC2 show it to be a principal component.

    >>> _kinds_by_name(["TP53", "age", "PC3"])
    {1: 'trait'}
    """
    kinds = {at: kind for at, name in enumerate(names) if (kind := metadata_kind(name))}
    present = {_normalised(names[at]) for at in kinds}
    unconfirmed = [form for form, needed in _HOMONYMS.items() if not needed <= present]
    return {
        at: kind
        for at, kind in kinds.items()
        if not any(form.fullmatch(names[at]) for form in unconfirmed)
    }


def _rin_is_gene(matrix: Matrix, rin: Sequence[int], genes: Sequence[int]) -> bool:
    """RIN is also a former symbol of RIT2. RNA integrity is 1 to 10 in tenths, unlike the genes."""

    def scale(values: Floats) -> tuple[bool, ...]:
        tenths = 10 * values[~np.isnan(values)]
        in_range = ((tenths >= 10) & (tenths <= 100)).sum() > 0.8 * tenths.size
        return bool(in_range), np.allclose(tenths, tenths.round()), bool(_whole(values))

    column = _sample(matrix, rin)
    out_of_range = bool(((column < 1) | (column > 10)).any())
    return out_of_range or scale(column) == scale(_sample(matrix, genes))


def _are_genes(names: Sequence[str]) -> bool:
    """Genes, probes and arrays come in hundreds, or most have capitals or digits.

    >>> _are_genes(["TP53", "MYC", "dose"]), _are_genes(["glucose", "insulin", "LDH"])
    (True, False)
    """
    return len(names) >= _MANY_FEATURES or len(names) < 2 * sum(
        name.isupper() or "gene" in name.casefold() or any(map(str.isdigit, name)) for name in names
    )


def _unlike_the_genes(matrix: Matrix, columns: Sequence[int]) -> set[int]:
    """The columns in a rare style of name that have a keyword, or whole numbers among fractions."""
    names = matrix.columns.ids
    styles = {at: _style(names[at]) for at in columns}
    counts = Counter(styles.values())
    rare = [at for at in columns if styles[at] != "code" and 4 * counts[styles[at]] <= len(columns)]
    by_name = {at for at in rare if _has_keyword(names[at])}
    # Among `t0_green`, `t2_red_bkg` and many more such phrases, no name is an exception.
    phrases = {re.sub(r"\d+", "", names[at]) for at in columns if styles[at] == "numbered"}
    varied = len(phrases) >= _LEAST_ALIKE and 2 * counts["numbered"] >= len(columns)
    if not rare or varied or len(matrix.rows) < _LEAST_ROWS or _whole(_sample(matrix, columns)):
        return by_name
    whole = set(compress(rare, _whole(_sample(matrix, rare, len(rare)), axis=0)))
    # If several measurements are named in its style, it is a gene that is rarely detected.
    alike = Counter(styles[at] for at in set(rare) - whole - by_name)
    return by_name | {at for at in whole if alike[styles[at]] < _LEAST_ALIKE}


def _style(name: str) -> str:
    """One table names its genes in one style.

    >>> [_style(name) for name in ("TP53", "Actb", "probe_12", "days in culture")]
    ['code', 'mouse symbol', 'numbered', 'words']
    """
    return next((style for style, form in _STYLES.items() if form.fullmatch(name)), "words")


def _has_keyword(name: str) -> bool:
    """A clinical or technical word marks metadata, unless a number or letter makes it a sample.

    >>> _has_keyword("tumour_stage_at_biopsy"), _has_keyword("patient_B")
    (True, False)
    """
    words = _WORD.findall(name)
    return (
        not any(map(str.isdigit, name))
        and any(_KEYWORD.fullmatch(word.casefold()) for word in words)
        and not re.fullmatch(r".|[IVX]+", words[-1])
    )


def _sample(matrix: Matrix, columns: Sequence[int], most: int = _SAMPLED) -> Floats:
    rows = evenly(np.arange(len(matrix.rows)), _SAMPLED)
    return dense(matrix.values[np.ix_(rows, evenly(np.array(columns), most))])


def _whole(values: Floats, axis: int | None = None) -> Bools:
    """Whether nearly all numbers are whole. Zeros say nothing, as any scale has them."""
    filled = np.abs(values) > 0
    whole: Bools = (filled & (values % 1 == 0)).sum(axis) > 0.95 * filled.sum(axis)
    return whole


def as_annotations(matrix: Matrix, names: Collection[str], kept: Collection[str] = ()) -> Matrix:
    """With some columns as text about the rows. Those in `kept` stay columns as well."""
    ids = matrix.columns.ids
    texts = {
        name: list(map(cell_text, dense(matrix.values[:, [at]]).ravel().tolist()))
        for at, name in enumerate(ids)
        if name in names
    }
    rows = Axis(matrix.rows.ids, texts | matrix.rows.annotations)
    staying = [at for at, name in enumerate(ids) if name in kept or name not in texts]
    if len(staying) == len(ids):
        return matrix.with_side("rows", rows)
    values = matrix.values
    values = values.take(staying, axis=1) if isinstance(values, np.ndarray) else values[:, staying]
    return Matrix(values, rows, matrix.columns.take(staying))
