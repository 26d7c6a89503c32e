"""Which column of a table holds the ids, which hold text, and which hold measurements."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

from pincom.datasets.cells import MISSING_WORDS, is_measurement, is_number, is_text
from pincom.datasets.metadata import grouping_kind, names_metadata
from pincom.errors import InputError
from pincom.model.align import list_some, repeated
from pincom.schemas.options import LabelOptions, ReadOptions

NUMBERED_ROWS = "No column holds ids, so rows are numbered from 1 (see --id-column)."

_SERIAL_ROWS = 10
# Count tables give the place of each gene in their first columns.
_LOCUS = frozenset({"chr", "chrom", "chromosome", "start", "end", "strand", "length", "width"})
_LOCUS_COLUMNS = 8
_ID_NAME = re.compile(
    r"|id|unnamed: 0|index|id_ref|yorf|orf|uniqid|uid|barcodes?|accession|(entrez|ensembl).*"
    r"|genes?|samples?|probes?|probe.?set|cells?|patient|subject|feature|row|transcript"
    r"|.*[\W_]id|(gene|sample|probe|cell|row|patient|feature)(id|names?)"
    r"|(patient|sample|subject|row)[\W_]?(no|nr|num|number)\.?|(.*[\W_])?(names?|symbols?)",
    re.IGNORECASE,
)
_SYMBOL_NAME = re.compile(
    r".*symbols?|identifier|(external.)?gene.?names?|feature.name|gene|name", re.IGNORECASE
)


def names_ids(name: str) -> bool:
    """Whether a column of this name usually holds ids. An empty name does."""
    return _ID_NAME.fullmatch(name) is not None


def counts_rows(cells: Sequence[str]) -> bool:
    """Whether a column is the row numbers that R or pandas wrote."""
    return any(all(cell == str(at) for at, cell in enumerate(cells, start)) for start in (0, 1))


def symbol_columns(names: Iterable[str]) -> list[str]:
    """The names under which gene symbols usually stand, the likeliest first."""
    found = [name for name in names if _SYMBOL_NAME.fullmatch(name)]
    return sorted(found, key=lambda name: "symbol" not in name.casefold())


def name_columns(names: Collection[str]) -> list[str]:
    """The annotations that may hold other names for the same things, the likeliest first.

    >>> name_columns(["Description", "label", "gene_ids", "symbol"])
    ['symbol', 'gene_ids', 'Description']
    """
    ids = [name for name in names if names_ids(name.removesuffix("s"))]
    described = [name for name in names if name.casefold() == "description"]
    return list(dict.fromkeys(symbol_columns(names) + ids + described))


def find_name(names: Iterable[str], wanted: str) -> str | None:
    """The name that is `wanted`, exactly or else in another letter case."""
    alike = [name for name in names if name.casefold() == wanted.strip().casefold()]
    return wanted if wanted in alike else next(iter(alike), None)


@dataclass(frozen=True)
class Request:
    """What the caller knows about a file before it is read.

    Attributes
    ----------
    text_names : frozenset of str
        Columns and rows that are never measurements, case-folded.
    features : frozenset of str
        A model's features, case-folded. Text in one of them is a fault, not an annotation.
    unscaled : bool
        Prefer values that were not scaled gene by gene, where a file has both.
    preferred_layer : str or None
        The layer to use if the file has it and the options name none.
    counts : bool
        Whether the model takes counts of reads.
    """

    options: ReadOptions = field(default_factory=ReadOptions)
    text_names: frozenset[str] = frozenset({"label", "group"})
    features: frozenset[str] = frozenset()
    unscaled: bool = False
    preferred_layer: str | None = None
    counts: bool = False

    @cached_property
    def measured(self) -> frozenset[str]:
        """The names that are features whatever they look like: a model's, and those asked for."""
        kept = self.options.keep_columns if isinstance(self.options, LabelOptions) else []
        return self.features.union(map(str.casefold, kept)) if kept else self.features

    def describes(self, name: str, cells: Iterable[str]) -> bool:
        """Whether a column or row is text about the samples, such as a patient's code."""
        return (
            name.casefold() not in self.measured
            and names_metadata(name)
            and not all(is_number(cell) or cell.strip().lower() in MISSING_WORDS for cell in cells)
        )

    @classmethod
    def of(
        cls,
        options: ReadOptions,
        features: frozenset[str] = frozenset(),
        unscaled: bool = False,
        preferred_layer: str | None = None,
        counts: bool = False,
    ) -> Self:
        named = [*({"label", "group"} - features), options.id_map_column, *options.ignore_columns]
        if isinstance(options, LabelOptions):
            named += [options.label_column, options.group_column]
        text_names = frozenset(name.strip().casefold() for name in named if name)
        return cls(options, text_names, features, unscaled, preferred_layer, counts)


@dataclass(frozen=True)
class Roles:
    """The positions of a table's columns by role. Without an id column, rows are numbered."""

    names: list[str]
    id_at: int | None
    text_at: list[int]
    number_at: list[int]
    notes: list[str] = field(default_factory=list)


def assign_roles(
    names: list[str],
    sample: Sequence[Sequence[str]],
    request: Request,
    id_at: int | None = None,
    text_at: Collection[int] = (),
    missing: Collection[str] = MISSING_WORDS,
) -> Roles:
    """Give each column a role, from its name and the first rows, beyond what a format fixes."""
    declared = _declared_text(names, request).union(text_at, [] if id_at is None else [id_at])
    # A transposed table has its labels in a row, which says nothing about the columns.
    firsts = Counter(row[0] for row in sample)
    plain = [
        row
        for row in sample
        if row[0].strip().casefold() not in request.text_names
        and not (firsts[row[0]] == 1 and request.describes(row[0].strip(), row[1:]))
    ]
    rows = plain or sample
    # The few rows that are sampled of a wide table may all be such.
    top = rows[0] if plain or len(sample) == 1 else [row[0] for row in sample[:1]]
    textual = {
        at
        for at, cell in enumerate(top)
        if names[at].casefold() not in request.measured
        and not is_number(cell)
        and _holds_text([row[at] for row in rows], missing)
    } - declared
    id_at = _id_position(names, rows, textual, request, id_at)
    unnamed = {at for at, name in enumerate(names) if not name and at != id_at}
    _check_unnamed(sorted(unnamed - declared - textual - {0}), rows)
    # An Entrez id beside the symbol is a number, but no measurement.
    textual |= {
        at
        for at, name in enumerate(names)
        if name.casefold() not in request.measured
        and (names_ids(name) or request.describes(name, (row[at] for row in plain)))
    }
    texts = (declared | textual) - {id_at}
    numbers = [at for at in range(len(names)) if at not in texts and at != id_at]
    notes = []
    if id_at is None:
        notes.append(NUMBERED_ROWS)
    elif not (names_ids(names[id_at]) or id_at in declared or request.options.id_column):
        notes.append(f"The column {list_some([names[id_at]])} was taken for the ids.")
    if aside := [names[at] for at in sorted(texts - declared - unnamed)]:
        notes.append(f"Columns of text or ids are not used as measurements: {list_some(aside)}.")
    return Roles(names, id_at, sorted(texts), numbers, notes)


def _declared_text(names: Sequence[str], request: Request) -> set[int]:
    roles = request.text_names | {"id"}
    if {"start", "end"} <= {name.casefold() for name in names[:_LOCUS_COLUMNS]}:
        roles |= _LOCUS - request.measured
    declared = {at: name.casefold() for at, name in enumerate(names) if name.casefold() in roles}
    check_distinct_columns(list(declared.values()))
    return set(declared)


def check_distinct_columns(names: Sequence[str]) -> None:
    if twice := repeated(names):
        raise InputError(
            f"The column {list_some(twice)} occurs more than once. Keep one.", "duplicate_columns"
        )


def _check_unnamed(positions: Sequence[int], rows: Sequence[Sequence[str]]) -> None:
    for at in positions:
        if any(row[at].strip() for row in rows):
            raise InputError(
                f"Column {at + 1} holds numbers but has no name. Name it or remove it, and keep "
                "one header line only.",
                "unnamed_column",
            )


def _holds_text(cells: Sequence[str], missing: Collection[str]) -> bool:
    """Descriptions hold the odd whole number. One with decimals makes the text the fault."""
    measurements = list(filter(is_measurement, cells))
    texts = sum(is_text(cell, missing) for cell in cells)
    return texts > len(measurements) and not any("." in cell for cell in measurements)


def _id_position(
    names: list[str],
    rows: Sequence[Sequence[str]],
    textual: set[int],
    request: Request,
    fixed: int | None,
) -> int | None:
    wanted = request.options.id_column
    # `id` is the default, and naming a default changes nothing.
    if wanted not in (None, "id") or fixed is None:
        if (found := find_name(names, wanted or "id")) is not None:
            return names.index(found)
        if wanted not in (None, "id"):
            raise InputError(
                f"There is no column {wanted!r} to take ids from. The columns are "
                f"{list_some(names, 10)}: name one with --id-column.",
                "no_such_column",
            )
    return _likeliest_ids(names, rows, textual, request) if fixed is None else fixed


def _likeliest_ids(
    names: list[str], rows: Sequence[Sequence[str]], textual: set[int], request: Request
) -> int | None:
    taken = request.measured | request.text_names
    first = [row[0].strip() for row in rows]
    # A patient who has several rows is a group. Repeated samples are a fault, and refused as ids.
    tie = grouping_kind(names[0]) and "sample" not in names[0].casefold() and bool(repeated(first))
    free = names[0].casefold() not in taken and not tie
    named = free and (
        names_ids(names[0]) or not request.features.isdisjoint(map(str.casefold, first))
    )
    if named and (names[0] or not counts_rows(first)):
        return 0
    distinct = [
        at
        for at, name in enumerate(names)
        if (at in textual or (name and names_ids(name) and name.casefold() not in taken))
        and len({row[at] for row in rows}) == len(rows)
    ]
    if named:
        return next((at for at in distinct if names_ids(names[at]) and at in textual), 0)
    if distinct:
        return next((at for at in distinct if at == 0 or names_ids(names[at])), distinct[0])
    # Whole numbers that never repeat, beside measurements with decimals, are serial numbers.
    serial = all(map(str.isdecimal, first)) and len(set(first)) == len(first) >= _SERIAL_ROWS
    return (
        0 if (0 in textual and not tie) or (free and serial and "." in "".join(rows[0])) else None
    )
