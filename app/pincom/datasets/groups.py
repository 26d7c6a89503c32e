"""Choose the groups of rows that cross-validation keeps whole."""

from collections.abc import Mapping, Sequence

import numpy as np

from pincom.arrays import Ints, join_groups
from pincom.datasets.joins import MAPPED_ID
from pincom.datasets.labels import Annotations, tidy
from pincom.datasets.metadata import grouping_kind
from pincom.datasets.roles import find_name
from pincom.errors import InputError
from pincom.model.align import list_some, repeated
from pincom.schemas.options import LabelOptions

# Holding out a group larger than this leaves too little to learn from.
_LARGEST_SHARE = 0.75
# Two batches with 75% and 25% of one class agree this much.
_CONFOUNDED = 0.25


def choose_groups(
    annotations: Annotations,
    labels: Sequence[str],
    options: LabelOptions,
    notes: list[str],
    training: bool,
) -> list[str] | None:
    """Each row's group, empty for a row on its own. Only training can need several columns."""
    if (name := _named_column(annotations, labels, options, notes)) is not None:
        groups = tidy(annotations[name])
        count = len(set(groups) - {""})
        notes.append(f"Rows with the same {name!r} are kept together: {count:,} groups.")
        if others := [other for other in annotations if other != name and grouping_kind(other)]:
            notes.append(f"That column alone groups the rows, and {list_some(others)} do(es) not.")
        return groups
    genes = list(annotations.get(MAPPED_ID, []))
    probes = {MAPPED_ID: genes} if repeated(list(filter(None, genes))) else {}
    columns = {name: tidy(cells) for name, cells in annotations.items() if grouping_kind(name)}
    if columns and options.no_groups:
        notes.append(f"As asked, rows are not grouped by {list_some(columns)}.")
    can_combine = columns and training and any(labels) and not options.no_groups
    if can_combine and (combined := _combined_groups(probes | columns, labels, notes)):
        return combined
    if probes:
        notes.append("Probes of one gene form a group, and are kept together (see --collapse).")
    return probes.get(MAPPED_ID)


def _named_column(
    annotations: Annotations, labels: Sequence[str], options: LabelOptions, notes: list[str]
) -> str | None:
    wanted = options.group_column
    name = None if options.no_groups else find_name(annotations, wanted or "group")
    if name is None and wanted not in (None, "group"):
        raise InputError(
            f"There is no column {wanted!r} to take groups from. Besides the labels there is "
            f"{list_some(annotations, 10) or 'none'}.",
            "no_such_column",
        )
    if name is None or wanted is not None:
        return name
    # In sample sheets, "Group" is often one more word for the class.
    pairs = {pair for pair in zip(tidy(annotations[name]), labels, strict=True) if pair[1]}
    if len(pairs) == len({group for group, _ in pairs}) == len({label for _, label in pairs}):
        notes.append(f"The column {name!r} only repeats the classes, and groups nothing.")
        return None
    return name


def _combined_groups(
    columns: Mapping[str, list[str]], labels: Sequence[str], notes: list[str]
) -> list[str] | None:
    """Join columns while that leaves a usable cross-validation, or as long as honesty needs it.

    A person's rows are never split. Nor are those of a batch that follows the classes, whose
    effect would be learnt as the class.
    """
    known = np.flatnonzero(list(map(bool, labels)))
    y = _codes(labels)[known]
    codes = {name: _codes(cells)[known] for name, cells in columns.items()}
    useful = [name for name in columns if _is_useful(name, [columns[name][at] for at in known], y)]
    people = [name for name in useful if name == MAPPED_ID or grouping_kind(name) == "person"]
    needed = people + [name for name in useful if _agreement(codes[name], y) > _CONFOUNDED]
    useful.sort(key=lambda name: (name not in people, name not in needed, -_count(codes[name])))
    used: list[str] = []
    groups: Ints = np.arange(len(y))
    for name in useful:
        joined = join_groups(groups, codes[name])
        testable = _count(joined * len(labels) + y) > _count(y)
        if name in needed and not testable and _count(y) > 1:
            raise _untestable(name, used, _count(codes[name] * len(labels) + y) == _count(y))
        even = np.bincount(joined).max() <= _LARGEST_SHARE * len(y)
        enough = even and testable and _count(joined) >= (3 if used else 2)
        if name in needed or enough or _count(joined) == _count(groups):
            used.append(name)
            groups = joined
    if passed := [name for name in useful if name not in used]:
        notes.append(
            f"Rows are not grouped by {list_some(passed)}, which would leave too few groups, so "
            "the precision was not measured on new ones of those (see --group-column)."
        )
    if not used:
        return None
    notes.append(
        f"Rows with the same {' or '.join(map(repr, used))} are kept together: "
        f"{_count(groups):,} groups (see --group-column and --no-groups)."
    )
    # Groups bear the names of the coarsest column. Unlabelled rows must not link them.
    coarsest = min(used, key=lambda name: _count(codes[name]))
    names = list(columns[coarsest])
    if _count(codes[coarsest]) > _count(groups):
        for at, group in zip(known.tolist(), groups.tolist(), strict=True):
            names[at] = f"group {group + 1}"
    return names


def _is_useful(name: str, cells: Sequence[str], y: Ints) -> bool:
    """Whether a column puts some rows together, and keeps others apart."""
    codes = _codes(cells)
    count = _count(codes)
    # Replicates 1 to 3 of every sample are counted, not related: folds would split each sample.
    counter = "rep" in name.casefold().replace("prep", "") and count**2 < len(cells)
    if counter and _agreement(codes, y) <= _CONFOUNDED:
        return False
    return len(set(cells) - {""}) > 1 and count < len(cells)


def _untestable(name: str, used: Sequence[str], alone: bool) -> InputError:
    cause = (
        f"Each class lies within one value of {name!r}, so nothing can tell a class from the "
        "effect of that column"
        if alone
        else f"The columns {list_some([*used, name])} cross, and keeping the rows of each "
        "together leaves no class in two groups"
    )
    return InputError(
        f"{cause}, and no precision could be measured. Add samples that part them. Or, if that "
        "column has no effect on the values, name another with --group-column, or pass "
        "--no-groups.",
        "ambiguous_groups",
    )


def _codes(cells: Sequence[str]) -> Ints:
    """A number for each value, and one of its own for each empty cell."""
    first: dict[str, int] = {}
    return np.array([first.setdefault(cell, at) if cell else at for at, cell in enumerate(cells)])


def _count(codes: Ints) -> int:
    return len(np.unique(codes))


def _agreement(groups: Ints, y: Ints) -> float:
    """Kappa for two rows of one group having one class: 0 by chance, and 1 if they always do."""

    def pairs(codes: Ints) -> float:
        sizes = np.unique(codes, return_counts=True)[1]
        return float(sizes @ (sizes - 1))

    chance = pairs(y) / max(len(y) * (len(y) - 1), 1)
    within = pairs(groups * (y.max() + 1) + y) / max(pairs(groups), 1)
    return (within - chance) / (1 - chance) if chance < 1 else 0.0
