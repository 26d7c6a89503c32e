"""Find the side of a matrix, and the names along it, that another file's ids refer to."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, product

from pincom.datasets.cells import is_number
from pincom.datasets.matrix import Axis, Side
from pincom.datasets.roles import counts_rows, find_name, name_columns, names_ids
from pincom.datasets.sheets import Sheet
from pincom.errors import InputError
from pincom.model.align import NameMatch, list_some, match_names

MAPPED_ID = "mapped_id"

_PROBED_ROWS = 200

Sides = Mapping[Side, Axis]


@dataclass(frozen=True)
class Join:
    """For each entry along `side`, `match.places` gives its place among the other file's ids.

    `via` is the annotation that was matched, or None for the ids. `key` is the other file's column.
    """

    side: Side
    via: str | None
    names: list[str]
    match: NameMatch
    key: str = ""


def allowed_sides(rows: Axis, columns: Axis, transpose: bool | None) -> dict[Side, Axis]:
    """The sides that may hold the things to classify."""
    both: dict[Side, Axis] = {"rows": rows, "columns": columns}
    return {side: axis for side, axis in both.items() if transpose in (None, side == "columns")}


def one_side(sides: Sequence[Side], what: str) -> Side:
    """The only one of some sides. Rows can be genes too, so two leave no ground for a guess."""
    if len(set(sides)) > 1:
        raise InputError(
            f"{what} both the rows and the columns, so the orientation is unclear. Pass "
            "--transpose to classify the columns, or --no-transpose to classify the rows.",
            "ambiguous_orientation",
        )
    return sides[0]


def _names_along(axis: Axis, by_annotation: bool) -> Iterator[tuple[str | None, list[str]]]:
    if not by_annotation:
        if MAPPED_ID in axis.annotations:
            yield MAPPED_ID, axis.annotations[MAPPED_ID]
        yield None, axis.ids
        return
    likely = [*name_columns(axis.annotations), "title"]
    for name in dict.fromkeys(likely):
        if name in axis.annotations:
            yield name, axis.annotations[name]


def find_join(sides: Sides, keys: Mapping[str, Sequence[str]], what: str) -> Join | None:
    """The best match of any key column. Ids settle the side before annotations are tried."""
    for by_annotation, match in product((False, True), (_match_exactly, match_names)):
        if joins := _joins(sides, keys, by_annotation, match):
            side = one_side([join.side for join in joins], what)
            if not by_annotation:
                joins += _joins({side: sides[side]}, keys, True, _match_exactly)
            best = max(joins, key=lambda join: join.match.found)
            return replace(best, match=match_names(best.names, keys[best.key]))
    return None


def _match_exactly(given: Sequence[str], wanted: Sequence[str]) -> NameMatch:
    position = {name: place for place, name in enumerate(wanted) if name}
    return NameMatch([position.get(name, -1) for name in given])


def _joins(
    sides: Sides,
    keys: Mapping[str, Sequence[str]],
    by_annotation: bool,
    match: Callable[[Sequence[str], Sequence[str]], NameMatch],
) -> list[Join]:
    every = (
        Join(side, via, names, match(names, ids), key)
        for side, axis in sides.items()
        for via, names in _names_along(axis, by_annotation)
        for key, ids in keys.items()
    )
    return [join for join in every if join.match.found]


def join_sheet(sides: Sides, sheet: Sheet, id_column: str | None = None) -> Join:
    """Join on the named column, else on the most id-like kind of column that matches at all.

    Labels can match names by chance, and ages and row numbers can match Entrez ids.
    """
    named = sheet.id_column or (id_column and find_name(sheet.columns, id_column))

    def rank(name: str) -> tuple[bool, ...]:
        first = list(filter(None, sheet.columns[name][:_PROBED_ROWS]))
        distinct = len(set(first))
        return (
            name != named,
            2 * distinct <= len(first),
            all(map(is_number, first)) and not names_ids(name),
            counts_rows(first),
            distinct < len(first),
            name.casefold() != "id",
        )

    for _, tier in groupby(sorted(sheet.columns, key=rank), key=rank):
        if join := find_join(sides, {name: sheet.columns[name] for name in tier}, "The ids match"):
            return join
    raise no_ids_in_common(sides, sheet.columns[min(sheet.columns, key=rank)])


def no_ids_in_common(sides: Sides, ids: Sequence[str]) -> InputError:
    """The refusal of a file whose ids are none of the matrix's."""
    there = " and ".join(f"the {side} {list_some(axis.ids, 3)}" for side, axis in sides.items())
    remedy = "" if len(sides) > 1 else "leave the orientation to the labels, or "
    return InputError(
        f"None of the ids here ({list_some(ids, 3) or 'there are none'}) is in the matrix, which "
        f"has {there}. Use the same ids in both files, or {remedy}translate the matrix's with "
        "--id-map.",
        "no_ids_in_common",
    )
