"""Which column of a table holds the ids, which hold text, and which hold measurements."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Self

from pincom.datasets.cells import MISSING_WORDS, is_number, is_text
from pincom.errors import InputError
from pincom.schemas.options import LabelOptions, ReadOptions
from pincom.scoring.align import list_some

_ID_NAME = re.compile(
    r"(unnamed: 0|x|v1|index|id_ref|yorf|orf|uniqid|uid|barcodes?|accession|entrez|ensembl"
    r"|(genes?|samples?|probes?|probe.?set|cells?|patient|subject|feature|row|transcript)"
    r"|.*[\W_]id|(gene|sample|probe|cell|entrez|entrezgene|row|patient|feature)id"
    r"|(.*[\W_])?(names?|symbols?)|(row|gene|sample)names?)?",
    re.IGNORECASE,
)
_SYMBOL_NAME = re.compile(
    r".*symbols?|identifier|(external.)?gene.?names?|feature.name|gene|name", re.IGNORECASE
)


def names_ids(name: str) -> bool:
    """Whether a column of this name usually holds ids. An empty name does."""
    return name.casefold() == "id" or _ID_NAME.fullmatch(name) is not None


def symbol_columns(names: Iterable[str]) -> list[str]:
    """The names under which gene symbols usually stand, the likeliest first."""
    found = [name for name in names if _SYMBOL_NAME.fullmatch(name)]
    return sorted(found, key=lambda name: "symbol" not in name.casefold())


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
    """

    options: ReadOptions = field(default_factory=ReadOptions)
    text_names: frozenset[str] = frozenset({"label", "group"})
    features: frozenset[str] = frozenset()
    unscaled: bool = False
    preferred_layer: str | None = None

    @classmethod
    def of(
        cls,
        options: ReadOptions,
        features: frozenset[str] = frozenset(),
        unscaled: bool = False,
        preferred_layer: str | None = None,
    ) -> Self:
        """The request that some options make."""
        named = ["label", "group", options.id_map_column, *options.ignore_columns]
        if isinstance(options, LabelOptions):
            named += [options.label_column, options.group_column]
        text_names = frozenset(name.strip().casefold() for name in named if name)
        return cls(options, text_names, features, unscaled, preferred_layer)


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
    folded = [name.casefold() for name in names]
    for role in ("id", *request.text_names):
        if folded.count(role) > 1:
            raise InputError(
                f"The column {role!r} occurs more than once. Keep one.", "duplicate_columns"
            )
    declared = {at for at, name in enumerate(folded) if name in request.text_names or name == "id"}
    declared.update(text_at)
    # A transposed table has its labels in a row, which says nothing about the columns.
    rows = [row for row in sample if row[0].strip().casefold() not in request.text_names] or sample
    textual = {
        at
        for at, cell in enumerate(rows[0] if rows else ())
        if not is_number(cell)
        and folded[at] not in request.features
        and _mostly_text([row[at] for row in rows], missing)
    }
    if id_at is None or request.options.id_column is not None:
        id_at = _id_position(names, rows, textual - declared, request)
    unnamed = {at for at, name in enumerate(names) if not name and at != id_at}
    for at in sorted(unnamed - declared - textual - {0}):
        if any(row[at].strip() for row in rows):
            raise InputError(
                f"Column {at + 1} holds numbers but has no name. Name it or remove it, and keep "
                "one header line only.",
                "unnamed_column",
            )
    texts = (declared | textual | unnamed) - {id_at}
    numbers = [at for at in range(len(names)) if at not in texts and at != id_at]
    notes = []
    if id_at is None:
        notes.append("No column holds ids, so rows are numbered from 1 (see --id-column).")
    elif not names_ids(names[id_at]) and request.options.id_column is None:
        notes.append(f"The column {list_some([names[id_at]])} was taken for the ids.")
    if aside := [names[at] for at in sorted(textual - declared - unnamed - {id_at})]:
        notes.append(f"Columns of text are not used as measurements: {list_some(aside)}.")
    return Roles(names, id_at, sorted(texts), numbers, notes)


def _mostly_text(cells: Sequence[str], missing: Collection[str]) -> bool:
    return sum(is_text(cell, missing) for cell in cells) > sum(map(is_number, cells))


def _id_position(
    names: list[str], rows: Sequence[Sequence[str]], textual: set[int], request: Request
) -> int | None:
    wanted = request.options.id_column
    if (found := find_name(names, "id" if wanted is None else wanted)) is not None:
        return names.index(found)
    # `id` is the default, and naming a default changes nothing.
    if wanted is not None and wanted != "id":
        raise InputError(
            f"There is no column {wanted!r} to take ids from. The columns are "
            f"{list_some(names, 10)}: name one with --id-column.",
            "no_such_column",
        )
    first = [row[0].strip() for row in rows]
    free = names[0].casefold() not in request.features | request.text_names
    whole = all(cell.isdecimal() for cell in first)
    if free and (0 in textual or (names_ids(names[0]) and (whole or not names[0]))):
        return 0
    if free and any(is_text(cell) for cell in first) and not any("." in cell for cell in first):
        return 0
    distinct = [at for at in sorted(textual) if len({row[at] for row in rows}) == len(rows)]
    if distinct:
        return next((at for at in distinct if names_ids(names[at])), distinct[0])
    # Whole numbers that never repeat, beside measurements with decimals, are serial numbers.
    serial = whole and len(set(first)) == len(first) >= 10
    return 0 if free and serial and any("." in cell for cell in rows[0][1:]) else None
