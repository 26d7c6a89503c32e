"""The Broad Institute's CLS: one label for each sample, by position."""

import re
from pathlib import Path

from pincom.datasets import limits
from pincom.datasets.reading import first_lines, identify, text_file
from pincom.errors import InputError
from pincom.model.align import list_some

_COUNTS = re.compile(r"\s*(\d{1,9})\s+(\d{1,9})\s+1\s*")


def is_cls(path: Path) -> bool:
    """Whether a file starts as a CLS does."""
    if identify(path) != "table":
        return False
    first, second = [*first_lines(text_file(path), 2), "", ""][:2]
    return first.lower().startswith("#numeric") or bool(
        _COUNTS.fullmatch(first) and second.lstrip().startswith("#")
    )


def read_cls(path: Path) -> list[str]:
    """The labels, as class names."""
    lines = [text.strip() for _, text in text_file(path, limits.MAX_LABEL_BYTES).lines()]
    first, *rest = filter(None, lines)
    if not (counts := _COUNTS.fullmatch(first)):
        raise InputError(
            "This CLS is `#numeric`: it holds a measurement, not classes. Turn it into classes.",
            "numeric_labels",
        )
    names, labels = rest[0][1:].split(), " ".join(rest[1:]).split()
    if (len(labels), len(names)) != (int(counts[1]), int(counts[2])):
        raise InputError(
            f"Line 1 declares {counts[1]} samples in {counts[2]} classes, but there are "
            f"{len(labels)} labels and {len(names)} class names. Correct the counts; names cannot "
            "hold spaces.",
            "wrong_count",
        )
    return labels if set(labels) <= set(names) else _named(labels, names)


def _named(labels: list[str], names: list[str]) -> list[str]:
    """Programs read a code as an index into the names, or by its first appearance."""
    codes = list(dict.fromkeys(labels))
    if len(codes) > len(names):
        raise InputError(
            f"The labels {list_some(codes)} are more than the classes {list_some(names)}. Write "
            "a class name for each sample.",
            "ambiguous_labels",
        )
    by_appearance = dict(zip(codes, names, strict=False))
    if all(code.isdecimal() and len(code) < 10 for code in codes):
        first = int("0" not in codes and str(len(names)) in codes)
        agree = [int(code) - first for code in codes] == list(range(len(codes)))
    else:
        folded = [name.casefold() for name in names]
        agree = len(codes) == len(names) and all(
            code.casefold() not in folded or code.casefold() == name.casefold()
            for code, name in by_appearance.items()
        )
    if not agree:
        raise InputError(
            f"The labels are ambiguous: {list_some(codes)} may index the names "
            f"{list_some(names)} or follow them in order of first appearance, and the two "
            "readings differ. Write the class names themselves on line 3.",
            "ambiguous_labels",
        )
    return [by_appearance[label] for label in labels]
