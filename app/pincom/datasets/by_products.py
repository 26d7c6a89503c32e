"""What pipelines write among the measurements that is neither a gene nor a sample.

The rules go by name, so they hold for every format and for both sides of a matrix.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from pincom.arrays import Bools, Floats, dense
from pincom.datasets.matrix import Axis, Matrix, Source, by_rows, stored_values
from pincom.datasets.roles import Request, name_columns
from pincom.errors import InputError
from pincom.model.align import list_some

# STAR's, and htseq-count's: with two underscores since 0.5.4, and with an X before those after R.
COUNTER = re.compile(
    r"n[-_.](unmapped|multimapping|nofeature|ambiguous)|(x?[-_.]{2})?(no[-_.]feature|ambiguous"
    r"|too[-_.]low[-_.]aqual|not[-_.]aligned|alignment[-_.]not[-_.]unique)",
    re.IGNORECASE,
)
_DETECTION = re.compile(r".*detection[\W_]?p[\W_]?val.*", re.IGNORECASE)
# GENCODE's two marks for the copy on chromosome Y of a pseudoautosomal gene.
_PAR_Y = re.compile(r".*[-_.]PAR[-_.]Y\b.*|ENS[GT]R\d+(\.\d+)?", re.IGNORECASE)
# A copy has no mark where it has an id of its own, or in a table of symbols alone.
_PAR_GENES = frozenset(
    {"PLCXD1", "GTPBP6", "PPP2R3B", "SHOX", "CRLF2", "CSF2RA", "IL3RA", "SLC25A6", "ASMTL", "P2RY8"}
    | {"AKAP17A", "ASMT", "DHRSX", "ZBED1", "CD99", "SPRY3", "VAMP7", "IL9R", "WASH6P", "WASIR1"}
    | {"LINC00685", "LINC00106", "LINC00102", "ASMTL-AS1", "DHRSX-IT1", "CD99P1", "DDX11L16"}
    | {"MIR3690", "MIR6089", "RNA5SP498", "AMD1P2", "DPH3P2", "ELOCP24", "TRPC6P", "TRPC6P1"}
    | {"FABP5P13", "KRT18P53", "RPL14P5"}
)
# A name that fits a pattern above holds one of these, which are far quicker to look for.
_HINTS = (
    *("mapp", "feature", "ambiguous", "aqual", "align", "detection"),
    *("par_y", "par-y", "par.y", "ensgr", "enstr"),
)

_QUANTITIES = {
    "counts": r"num[\W_]?reads|(est|expected|raw|read)?[\W_]?counts?|unstranded",
    "abundance": r"(tpm|fpkm|rpkm|fpkm_uq)(_unstranded)?|cpm|abundance|scaled_estimate",
    "signal": r"avg[\W_]signal",
    "other": r"(eff(ective)?[\W_]?)?length|isopct|coverage|stranded_(first|second)"
    r"|(posterior|pme|isopct_from)_\w+|(tpm|fpkm)_(ci|coefficient|conf)_\w+",
    "quality": r"detection([\W_]?p([\W_]?val(ue)?s?)?)?|p[\W_]?val(ue)?s?|bead_std(err|ev)"
    r"|avg_nbeads|narrays|array_stdev|(min|max)_signal",
}
_QUANTITY = "|".join(f"(?P<{kind}>{form})" for kind, form in _QUANTITIES.items())
_COLUMN_FORMS = (
    re.compile(rf"(?P<sample>)(?:{_QUANTITY})(\.\d+)?", re.IGNORECASE),
    re.compile(rf"(?P<sample>.+?)[\W_]+(?:{_QUANTITY})", re.IGNORECASE),
    re.compile(rf"(?:{_QUANTITY})[\W_]+(?P<sample>.+)", re.IGNORECASE),
)
_QUANTIFIERS = {
    "numreads": "salmon",
    "est_counts": "kallisto",
    "expected_count": "RSEM",
    "unstranded": "STAR",
    "coverage": "StringTie",
}
_PROBED_COLUMNS = 30
_LONGEST_NAME = 300

type _Holds = Callable[[list[int]], Sequence[bool]]


def without_by_products(source: Source, request: Request) -> Source:
    """The source less its read counters, empty `_PAR_Y` copies and further columns of a sample."""

    def columns_hold(positions: list[int]) -> Sequence[bool]:
        blocks = [source.whole] if source.whole else source.blocks()
        held = [_nonzero(dense(block.values[:, positions])).any(axis=0) for block in blocks]
        return [any(block[at] for block in held) for at in range(len(positions))]

    kept = _measured(source.columns, columns_hold, request, source.notes)
    named = source.columns if len(kept) == len(source.columns) else source.columns.take(kept)
    chosen, columns = _one_column_a_sample(named, request, source.notes)
    kept = [kept[at] for at in chosen]

    def cleaned(matrix: Matrix) -> Matrix:
        values = matrix.values if len(kept) == len(source.columns) else matrix.values[:, kept]

        def rows_hold(positions: list[int]) -> Sequence[bool]:
            table = by_rows(values)
            return [bool(_nonzero(stored_values(table[[at]])).any()) for at in positions]

        rows = _measured(matrix.rows, rows_hold, request, source.notes)
        if len(rows) == len(matrix.rows):
            return Matrix(values, matrix.rows, columns, matrix.share_read)
        return Matrix(by_rows(values)[rows], matrix.rows.take(rows), columns, matrix.share_read)

    def blocks() -> Iterator[Matrix]:
        yield from (block for block in map(cleaned, source.blocks()) if len(block.rows))
        if columns is not source.columns:  # reading may have found rows that describe them
            columns.annotations.update(source.columns.take(kept).annotations)

    if source.whole is not None:
        return source.holding(cleaned(source.whole))
    at_once = source.at_once
    return replace(
        source, columns=columns, blocks=blocks, at_once=at_once and (lambda: cleaned(at_once()))
    )


def _nonzero(values: Floats) -> Bools:
    return np.abs(values) > 0


def _measured(axis: Axis, hold: _Holds, request: Request, notes: list[str]) -> Sequence[int]:
    """The positions to keep. `hold` tells which of some positions have a value other than 0."""
    ids, everything = axis.ids, range(len(axis))
    lists = [ids, *(axis.annotations[name] for name in name_columns(axis.annotations))]
    text = "\n".join(map("\n".join, lists)).lower()
    unmarked = {at for names in lists for at in _repeated_par_genes(names, request)}
    if not (unmarked or any(hint in text for hint in _HINTS)):
        return everything
    # A model that was trained with one of these needs it.
    free = [at for at in everything if ids[at].casefold() not in request.measured]
    copies = [at for at in free if any(_PAR_Y.fullmatch(names[at]) for names in lists)]
    copies = sorted({*copies, *(at for at in unmarked if at in free or ids[at] in _PAR_GENES)})
    held = hold(copies) if copies else ()
    found = {
        "Counters of reads outside genes": [at for at in free if COUNTER.fullmatch(ids[at])],
        "Detection p-values": [at for at in free if _DETECTION.fullmatch(ids[at])],
        "Empty _PAR_Y copies of genes": [
            at for at, filled in zip(copies, held, strict=True) if not filled
        ],
    }
    for what, positions in found.items():
        note = f"{what} were left out: {list_some((ids[at] for at in positions), 5)}."
        if positions and not any(said.startswith(what) for said in notes):
            notes.append(note)
    dropped = {at for positions in found.values() for at in positions}
    return [at for at in everything if at not in dropped]


def _repeated_par_genes(names: Sequence[str], request: Request) -> Iterator[int]:
    """The later places of a pseudoautosomal symbol, unless the model has numbered its copy."""
    seen = set()
    for at, name in enumerate(() if _PAR_GENES.isdisjoint(names) else names):
        if name in seen and request.features.isdisjoint(
            f"{name}{mark}1".casefold() for mark in "-."
        ):
            yield at
        elif name in _PAR_GENES:
            seen.add(name)


def _sample_and_quantity(name: str) -> tuple[str, str]:
    """The sample that a column belongs to, and the kind of quantity that its name gives, if any.

    >>> [_sample_and_quantity(name) for name in ("S1.AVG_Signal", "TPM_S1", "NumReads", "PVALB")]
    [('S1', 'signal'), ('S1', 'abundance'), ('', 'counts'), ('PVALB', '')]
    """
    for form in _COLUMN_FORMS if len(name) < _LONGEST_NAME else ():
        if found := form.fullmatch(name):
            return found["sample"], next(kind for kind in _QUANTITIES if found[kind])
    return name, ""


def _one_column_a_sample(
    columns: Axis, request: Request, notes: list[str]
) -> tuple[Sequence[int], Axis]:
    """Where each sample has several columns, the positions of its measurements, and their axis."""
    ids = columns.ids
    unchanged = range(len(ids)), columns
    if not any(_sample_and_quantity(name)[1] for name in ids[:_PROBED_COLUMNS]):
        return unchanged
    if not request.measured.isdisjoint(map(str.casefold, ids)):
        return unchanged
    samples, kinds = zip(*map(_sample_and_quantity, ids), strict=True)
    offered = set(kinds) - {"other", "quality"}
    if 2 * kinds.count("quality") >= len(kinds) and len(offered) == 1:
        kind = offered.pop()
    elif "" in kinds or not offered:
        return unchanged
    elif set(kinds) == {"signal"}:
        kind = "signal"
    elif len(set(samples)) == len(samples):
        return unchanged
    else:
        kind = _suited_quantity(ids, samples, kinds, request)
    chosen = [at for at, other in enumerate(kinds) if other == kind]
    if others := [name for name, other in zip(ids, kinds, strict=True) if other != kind]:
        notes.append(
            f"Each sample has several columns. {list_some((ids[at] for at in chosen), 2)} held "
            f"the measurements, and {list_some(others, 4)} were left out."
        )
    # A sample sheet names a sample without the quantity.
    return chosen, columns.take(chosen).annotated({"sample": [samples[at] for at in chosen]})


def _suited_quantity(
    ids: Sequence[str], samples: Sequence[str], kinds: Sequence[str], request: Request
) -> str:
    offered = [
        name
        for name, sample, kind in zip(ids, samples, kinds, strict=True)
        if sample == samples[0] and kind not in ("other", "quality")
    ]
    if len(offered) == 1:
        return kinds[ids.index(offered[0])]
    if "counts" in kinds and (request.counts or not request.features):
        return "counts"
    programs = (_QUANTIFIERS.get(name.casefold()) for name in ids)
    raise InputError(
        f"This is the output of {next(filter(None, programs), 'a quantifier')}, which has several "
        f"columns for one sample, and it is unclear which of {list_some(offered)} is meant. Name "
        "all but the one that is like the training values in --ignore-columns.",
        "several_quantities",
    )
