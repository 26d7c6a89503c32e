"""Choose the annotations that hold classes and groups, and tidy the class names."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence

from pincom.datasets.cells import is_number
from pincom.datasets.cls import is_cls
from pincom.datasets.files import InputFiles
from pincom.datasets.label_files import attach
from pincom.datasets.matrix import Axis
from pincom.datasets.roles import find_name
from pincom.datasets.sheets import read_sheet
from pincom.errors import InputError
from pincom.schemas.method import MOST_CLASSES
from pincom.schemas.options import LabelOptions
from pincom.scoring.align import list_some

Annotations = Mapping[str, Sequence[str]]

# What R, pandas and databases write for a value that is not there.
_NOT_GIVEN = frozenset({"NA", "NaN", "nan", "NULL", "null", "<NA>", "#N/A"})
_MOST_NUMBERED_CLASSES = 30


def label_candidates(annotations: Annotations) -> dict[str, Counter[str]]:
    """The annotations that could be classes, those of text first, with the size of each class."""
    candidates = {}
    for name, cells in annotations.items():
        sizes = Counter(filter(None, cells))
        if 2 <= len(sizes) <= MOST_CLASSES and len(sizes) < sizes.total() and not _measured(sizes):
            candidates[name] = sizes
    return dict(sorted(candidates.items(), key=lambda item: all(map(is_number, item[1]))))


def _measured(sizes: Counter[str]) -> bool:
    """Whether these are numbers with decimals, or counts that few rows share."""
    scattered = len(sizes) > max(_MOST_NUMBERED_CLASSES, sizes.total() / 5)
    return all(map(is_number, sizes)) and (scattered or any("." in value for value in sizes))


def choose_label_column(annotations: Annotations, wanted: str | None) -> tuple[str, list[str]]:
    """The label file's column of classes: the one named, else the only one that could be."""
    if (name := find_name(annotations, wanted or "label")) is not None:
        return name, []
    filled = [name for name, cells in annotations.items() if any(cells)]
    possible = filled if len(filled) == 1 else list(label_candidates(annotations))
    if wanted in (None, "label") and len(possible) == 1:
        return possible[0], [f"The classes were taken from {possible[0]!r}."]
    raise no_label_column(annotations, wanted)


def no_label_column(annotations: Annotations, wanted: str | None) -> InputError:
    """The refusal of data whose labels were not found, with what could serve."""
    candidates = label_candidates(annotations)
    offered = "; ".join(
        f"{list_some([name])} ({list_some(sizes, 3)})"
        for name, sizes in list(candidates.items())[:12]
    )
    remedy = (
        f"Name one of these with --label-column: {offered}. Or give"
        if candidates
        else "Add one, name another with --label-column, or give"
    )
    return InputError(
        f"There is no label column {wanted or 'label'!r}. {remedy} a sample sheet, CLS, series "
        "matrix, GMT or GAF with --labels.",
        "no_labels",
    )


def tidy(cells: Sequence[str]) -> list[str]:
    """Class or group names with invisible differences removed, and nothing where none is given."""
    tidied = {cell: _visible(cell) for cell in set(cells)}
    return ["" if tidied[cell] in _NOT_GIVEN else tidied[cell] for cell in cells]


def _visible(cell: str) -> str:
    return unicodedata.normalize("NFC", cell).replace("\N{NO-BREAK SPACE}", " ").strip(" \t\r\n\0")


def label_notes(cells: Sequence[str]) -> list[str]:
    """Name the labels that were read as missing, and those that look like slips."""
    notes = []
    if absent := sorted(_NOT_GIVEN.intersection(cells)):
        count = sum(cell in _NOT_GIVEN for cell in cells)
        notes.append(f"{count:,} row(s) labelled {list_some(absent)} count as unlabelled.")
    twins = defaultdict(list)
    for name, size in Counter(filter(None, tidy(cells))).items():
        twins[_essence(name)].append(f"{name!r} ({size:,})")
    notes += [
        f"The labels {' and '.join(alike[:5])} differ only in case, spaces or punctuation, "
        "and are kept as separate classes. If they are one class, write them alike."
        for alike in twins.values()
        if len(alike) > 1
    ]
    return notes


def _essence(name: str) -> str | float:
    # A trailing sign tells CD4+ from CD4-, so only a hyphen between words counts as a space.
    if is_number(name):
        return float(name.replace(",", "."))
    folded = unicodedata.normalize("NFKC", name).casefold()
    return re.sub(r"[\s_]+|(?<=\w)[-.](?=[^\W\d])|[.,;]+$", "", folded)


def as_classes(labels: Sequence[str], classes: Collection[str]) -> list[str]:
    """Each label as the class that it is another spelling of, where exactly one fits.

    >>> as_classes(["t cell", "cd4-", "NK"], ["Tcell", "CD4+"])
    ['Tcell', 'cd4-', 'NK']
    """
    alike = defaultdict(list)
    for name in classes:
        alike[_essence(name)].append(name)
    fits = {label: alike[_essence(label)] for label in set(labels) if label}
    return [fits[label][0] if len(fits.get(label, ())) == 1 else label for label in labels]


def read_label_table(
    files: InputFiles, ids: Collection[str], label_column: str | None = None
) -> dict[str, str]:
    """The labels that the sheet `files.table` gives to any of `ids`."""
    rows = Axis(list(ids))
    with files.reading(files.table):
        if is_cls(files.table):
            raise InputError(
                "A CLS gives labels by position, without ids. Give a table with a column of ids "
                "and a column of classes.",
                "no_labels",
            )
        sheet = read_sheet(files.table, set(ids))
        annotations = attach(sheet, {"rows": rows}, LabelOptions()).annotations
        labels = tidy(annotations[choose_label_column(annotations, label_column)[0]])
    return {name: label for name, label in zip(rows.ids, labels, strict=True) if label}
