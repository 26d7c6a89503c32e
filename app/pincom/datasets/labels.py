"""Choose the annotations that hold classes and groups, and tidy the class names."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence

from pincom.datasets.cells import is_number
from pincom.datasets.files import InputFiles
from pincom.datasets.label_files import attach, is_cls
from pincom.datasets.matrix import Axis
from pincom.datasets.metadata import grouping_kind
from pincom.datasets.roles import find_name
from pincom.datasets.sheets import read_sheet
from pincom.errors import InputError
from pincom.model.align import list_some
from pincom.schemas.method import MOST_CLASSES
from pincom.schemas.options import LabelOptions

Annotations = Mapping[str, Sequence[str]]

# What R, pandas, databases and GCT write for a value that is not there.
_NOT_GIVEN = frozenset({"NA", "NaN", "nan", "NULL", "null", "<NA>", "#N/A", "-666"})
_PLACEHOLDER = re.compile(
    r"(unk|un(known|assigned|labell?ed|classified|classifiable|annotated|determined|defined"
    r"|identified|specified|available)|not?(known|assigned|labell?ed|classified|annotated"
    r"|determined|defined|identified|specified|available|applicable|reported|evaluated|assessed"
    r"|tested|done|given|provided|collected|recorded|label|class|call|data)|missing|tbd|pending)"
    r"(cells?|type|celltype)?\d*|na|nan"
)
# These are classes too, where labels like those stand beside them.
_CLASS_BESIDE = {
    "none": r"\b(mild|moderate|severe|low|high|weak|strong|partial|complete|minimal|some)\b",
    "nd": r"t[12]d|diabet|\b(hfd|dm)\b",
    "null": r"\b(wt|wild|het)",
    "-": r"^[+/\N{PLUS-MINUS SIGN}-]*\+|^pos(itive)?$",
}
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
    candidates = [name for name in label_candidates(annotations) if grouping_kind(name) != "person"]
    possible = filled if len(filled) == 1 else candidates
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
    """Group names with invisible differences removed, and nothing where none is given."""
    tidied = {cell: _visible(cell) for cell in set(cells)}
    return ["" if tidied[cell] in _NOT_GIVEN else tidied[cell] for cell in cells]


def _visible(cell: str) -> str:
    return unicodedata.normalize("NFC", cell).replace("\N{NO-BREAK SPACE}", " ").strip(" \t\r\n\0")


def class_names(
    cells: Sequence[str], keep: Collection[str] = (), classes: Collection[str] = ()
) -> tuple[list[str], list[str]]:
    """Each row's class, empty where it has none, and notes on what was changed.

    Labels in `keep` stay as written. So do a model's `classes`, whose spelling others then take.

    >>> class_names(["T cell", "B", "t_cell", "T cell", "Unknown"])[0]
    ['T cell', 'B', 'T cell', 'T cell', '']
    """
    visible = {cell: _visible(cell) for cell in set(cells)}
    sizes = Counter(filter(None, map(visible.__getitem__, cells)))
    free = [name for name, _ in sizes.most_common() if name not in keep and name not in classes]
    absent = _placeholders(free, sizes, bool(classes))
    meant = dict.fromkeys(absent, "")
    notes = []
    if absent:
        notes.append(
            f"{sum(map(sizes.__getitem__, absent)):,} row(s) labelled {list_some(absent, 10)} "
            "count as unlabelled. If that is a class, name it in --keep-labels."
        )
    usual = {_normalised(name): name for name in classes}
    for name in free:
        if name not in meant and (same := usual.setdefault(_normalised(name), name)) != name:
            meant[name] = same
    if merged := [f"{n!r} ({sizes[n]:,}) as {same!r}" for n, same in meant.items() if same]:
        notes.append(
            "Labels that differ only in case, spaces or punctuation were read as one class: "
            f"{', '.join(merged[:10])}. To keep one apart, name it in --keep-labels."
        )
    return [meant.get(visible[cell], visible[cell]) for cell in cells], notes


def _placeholders(names: Sequence[str], every: Collection[str], has_model: bool) -> list[str]:
    """Those of `names` that stand for "no class known"."""
    sure, doubtful = [], {}
    for name in names:
        folded = unicodedata.normalize("NFKC", name).casefold().replace("\N{MINUS SIGN}", "-")
        word = re.sub(r"[\W_]+", "", folded) or folded
        if name in _NOT_GIVEN or _PLACEHOLDER.fullmatch(word):
            sure.append(name)
        elif word in _CLASS_BESIDE:
            doubtful[name] = _CLASS_BESIDE[word]
        elif not word.strip("?.-_\N{EN DASH}\N{EM DASH}"):
            doubtful[name] = _CLASS_BESIDE["-"]
    others = set(every).difference(sure, doubtful)
    # Beside a single class, the word is the other one of two: `None` and `Treated`.
    paired = len(others) == 1 and not has_model
    return sure + [
        name
        for name, beside in doubtful.items()
        if "?" in name or not (paired or any(re.search(beside, one.casefold()) for one in others))
    ]


def _normalised(name: str) -> str:
    # Case is the whole difference between the genotypes AA, Aa and aa.
    if is_number(name) or re.fullmatch(r"(?:([a-z])\1)+", name.casefold()):
        return name.removesuffix(".0")
    # A trailing sign tells CD4+ from CD4-, so only a hyphen between words counts as a space.
    folded = unicodedata.normalize("NFKC", name).casefold()
    return re.sub(r"(?<!\d)[\s_]+|[\s_]+(?!\d)|(?<=\w)[-.](?=[^\W\d])|[.,;]+$", "", folded)


def as_classes(labels: Sequence[str], classes: Collection[str]) -> list[str]:
    """Each label as the class that it is another spelling of, where exactly one fits.

    >>> as_classes(["t cell", "cd4-", "NK"], ["Tcell", "CD4+"])
    ['Tcell', 'cd4-', 'NK']
    """
    alike = defaultdict(list)
    for name in classes:
        alike[_normalised(name)].append(name)
    fits = {label: alike[_normalised(label)] for label in set(labels) if label}
    return [fits[label][0] if len(fits.get(label, ())) == 1 else label for label in labels]


def read_label_table(
    files: InputFiles,
    ids: Collection[str],
    label_column: str | None = None,
    classes: Collection[str] = (),
) -> dict[str, str]:
    """The labels that the sheet `files.table` gives to any of `ids`, spelt as in `classes`."""
    rows = Axis(list(ids))
    with files.reading(files.table):
        if is_cls(files.table):
            raise InputError(
                "A CLS gives labels by position, without ids. Give a table with a column of ids "
                "and a column of classes.",
                "no_labels",
            )
        sheet = read_sheet(files.table, [rows])
        annotations = attach(sheet, {"rows": rows}, LabelOptions()).annotations
        cells = annotations[choose_label_column(annotations, label_column)[0]]
    labels = class_names(cells, classes=classes)[0]
    return {name: label for name, label in zip(rows.ids, labels, strict=True) if label}
