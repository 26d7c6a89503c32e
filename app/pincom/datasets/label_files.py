"""Read a CLS, gene sets or a sheet, and attach it to the side of the matrix that it describes."""

import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from pincom.datasets import limits
from pincom.datasets.files import InputFiles
from pincom.datasets.gene_sets import GeneSets, holds_gene_sets, read_gene_sets
from pincom.datasets.joins import (
    MAPPED_ID,
    Join,
    Sides,
    find_join,
    join_sheet,
    no_ids_in_common,
    one_side,
)
from pincom.datasets.matrix import Side
from pincom.datasets.reading import first_lines, identify, text_file
from pincom.datasets.roles import find_name
from pincom.datasets.sheets import Sheet, read_sheet
from pincom.errors import InputError
from pincom.model.align import list_some
from pincom.schemas.options import LabelOptions

# The roots of the Gene Ontology, to which genes of unknown function are annotated.
UNKNOWN_FUNCTION = frozenset({"GO:0003674", "GO:0005575", "GO:0008150"})
_FEW_GENES = 10
_CLS_COUNTS = re.compile(r"\s*(\d{1,9})\s+(\d{1,9})\s+1\s*")

LabelFile = list[str] | GeneSets | Sheet


@dataclass(frozen=True)
class Attachment:
    """Annotations for one side. `genes` is set where its entries were matched by their genes."""

    side: Side
    annotations: dict[str, list[str]]
    notes: list[str] = field(default_factory=list)
    genes: list[str] | None = None


def read_label_file(files: InputFiles, path: Path, sides: Sides, aspect: str | None) -> LabelFile:
    if is_cls(path):
        return read_cls(path)
    if holds_gene_sets(path, files.name_of(path)):
        return read_gene_sets(path, aspect)
    return read_sheet(path, sides.values())


def attach(content: LabelFile, sides: Sides, options: LabelOptions) -> Attachment:
    """Join by id, or for a CLS by position."""
    if isinstance(content, Sheet):
        return _attach_sheet(content, sides, options)
    if isinstance(content, GeneSets):
        return _attach_sets(content, sides, options)
    fitting = [side for side, axis in sides.items() if len(axis) == len(content)]
    if not fitting:
        sizes = " and ".join(f"{len(axis):,} {side}" for side, axis in sides.items())
        raise InputError(
            f"The CLS has {len(content):,} labels, but the matrix has {sizes}. Use the CLS that "
            "was made for it.",
            "wrong_count",
        )
    return Attachment(one_side(fitting, "The number of labels fits"), {"label": content})


def is_cls(path: Path) -> bool:
    """Whether a file starts as a CLS does."""
    if identify(path) != "table":
        return False
    first, second = [*first_lines(text_file(path), 2), "", ""][:2]
    return first.lower().startswith("#numeric") or bool(
        _CLS_COUNTS.fullmatch(first) and second.lstrip().startswith("#")
    )


def read_cls(path: Path) -> list[str]:
    """The Broad Institute's CLS: one class name for each sample, by position."""
    lines = [text.strip() for _, text in text_file(path, limits.MAX_LABEL_BYTES).lines()]
    first, *rest = filter(None, lines)
    if not (counts := _CLS_COUNTS.fullmatch(first)):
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
    return labels if set(labels) <= set(names) else _decode_cls(labels, names)


def _decode_cls(labels: list[str], names: list[str]) -> list[str]:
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


def _attach_sheet(sheet: Sheet, sides: Sides, options: LabelOptions) -> Attachment:
    join = join_sheet(sides, sheet, options.id_column)
    keys, places = sheet.columns[join.key], join.match.places
    columns = {name: cells for name, cells in sheet.columns.items() if name != join.key}
    joined = {keys[at] for at in places if at >= 0}
    rows = {row for row in zip(keys, *columns.values(), strict=True) if row[0] in joined}
    if twice := sorted(key for key, count in Counter(row[0] for row in rows).items() if count > 1):
        raise InputError(
            f"The id(s) {list_some(twice)} are repeated in the column {join.key!r}, on lines that "
            "differ. Keep one line for each.",
            "duplicate_ids",
        )
    annotations = {
        name: [cells[at] if at >= 0 else "" for at in places] for name, cells in columns.items()
    }
    notes = join.match.notes()
    if join.via not in (None, MAPPED_ID):
        notes.append(f"The labels were joined on the matrix's {join.via!r}.")
    if unlisted := [name for name, at in zip(sides[join.side].ids, places, strict=True) if at < 0]:
        notes.append(
            f"{len(unlisted):,} id(s) of the matrix are not in the label file, and stay "
            f"unlabelled: {list_some(unlisted)}."
        )
    if unused := [key for key in dict.fromkeys(keys) if key and key not in joined]:
        notes.append(
            f"{len(unused):,} id(s) of the label file are not in the matrix: {list_some(unused)}."
        )
    return Attachment(join.side, annotations, notes, None if join.via is None else join.names)


def join_sets(sets: GeneSets, sides: Sides) -> Join:
    """The side of the matrix, and the names along it, that are the sets' genes."""
    names = sets.names_for(name for axis in sides.values() for name in axis.ids)
    join = find_join(sides, {"genes": names}, "The genes match")
    if join is None:
        raise no_ids_in_common(sides, list(sets.aliases))
    return join


def notes_of_join(join: Join) -> list[str]:
    matched = f"The gene sets were matched to the matrix's {join.via!r}."
    return [matched] * (join.via not in (None, MAPPED_ID)) + join.match.notes()


def _attach_sets(sets: GeneSets, sides: Sides, options: LabelOptions) -> Attachment:
    """The paper's rule: only a gene of exactly one set has a class."""
    join = join_sets(sets, sides)
    chosen = choose_sets(sets, sets.among(list(dict.fromkeys(join.names))), options)
    memberships = Counter(gene for genes in chosen.values() for gene in genes)
    label = {gene: name for name in chosen for gene in chosen[name] if memberships[gene] == 1}
    classes = set(label.values())
    counted = (
        f"{len(chosen):,} of {len(sets.members):,} gene sets were used: {len(label):,} genes of "
        f"the matrix lie in exactly one, and {len(memberships) - len(label):,} lie in several and "
        "stay unlabelled."
    )
    if len(classes) < 2:
        remedy = (
            f"Only {join.match.found} of the sets' genes are in the matrix at all: check that both "
            "are of one species, or translate the matrix's ids with --id-map."
            if join.match.found < min(_FEW_GENES, len(sets.aliases) / 2)
            else "Choose sets that overlap less, with --sets or with --min-set-size and "
            "--max-set-size."
        )
        raise InputError(
            f"{counted} That leaves {len(classes)} class(es), and training needs two. {remedy}",
            "too_few_classes",
        )
    notes = [*notes_of_join(join), counted]
    if emptied := [name for name in chosen if name not in classes]:
        notes.append(f"{len(emptied):,} set(s) keep no gene of their own: {list_some(emptied)}.")
    labels = [label.get(gene, "") for gene in join.names]
    return Attachment(join.side, {"label": labels}, notes, None if join.via is None else join.names)


def choose_sets(
    sets: GeneSets, present: dict[str, frozenset[str]], options: LabelOptions
) -> dict[str, frozenset[str]]:
    names = [name for wanted in options.sets for name in _sets_called(sets, wanted)]
    least, most = options.min_set_size or int(not names), options.max_set_size
    return {
        name: present[name]
        for name in names or (name for name in present if name not in UNKNOWN_FUNCTION)
        if least <= len(present[name]) and (most is None or len(present[name]) <= most)
    }


def _sets_called(sets: GeneSets, wanted: str) -> list[str]:
    """Set names may hold commas, so a value is split at them only if it is not a name."""
    if name := find_name(sets.members, wanted):
        return [name]
    if described := [name for name, text in sets.descriptions.items() if text == wanted]:
        return described
    if "," in wanted:
        return [name for part in wanted.split(",") for name in _sets_called(sets, part.strip())]
    alike = [name for name in sets.members if wanted.casefold() in name.casefold()]
    raise InputError(
        f"There is no gene set {wanted!r}. Name one such as {list_some(alike or sets.members)}.",
        "no_such_set",
    )
