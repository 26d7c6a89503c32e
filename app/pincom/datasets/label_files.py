"""Attach a label file to the side of the matrix that it describes."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from pincom.datasets.cls import is_cls, read_cls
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
from pincom.datasets.roles import find_name
from pincom.datasets.sheets import Sheet, read_sheet
from pincom.errors import InputError
from pincom.model.align import list_some
from pincom.schemas.options import LabelOptions

# The roots of the Gene Ontology, to which genes of unknown function are annotated.
_UNKNOWN_FUNCTION = frozenset({"GO:0003674", "GO:0005575", "GO:0008150"})
_FEW_GENES = 10

LabelFile = list[str] | GeneSets | Sheet


@dataclass(frozen=True)
class Attachment:
    """Annotations for one side. `genes` is set where its entries were matched by their genes."""

    side: Side
    annotations: dict[str, list[str]]
    notes: list[str] = field(default_factory=list)
    genes: list[str] | None = None


def read_label_file(path: Path, name: str, sides: Sides, aspect: str | None) -> LabelFile:
    """The labels of a CLS, gene sets, or a sheet."""
    if is_cls(path):
        return read_cls(path)
    if holds_gene_sets(path, name):
        return read_gene_sets(path, aspect)
    return read_sheet(path, {name for axis in sides.values() for name in axis.ids})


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


def _attach_sheet(sheet: Sheet, sides: Sides, options: LabelOptions) -> Attachment:
    join = join_sheet(sides, sheet, options.id_column, "The ids match")
    keys, places = sheet.columns[join.key], join.match.places
    columns = {name: cells for name, cells in sheet.columns.items() if name != join.key}
    _check_agreement(keys, columns, join)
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
    joined = {keys[at] for at in places if at >= 0}
    if unused := [key for key in dict.fromkeys(keys) if key and key not in joined]:
        notes.append(
            f"{len(unused):,} id(s) of the label file are not in the matrix: {list_some(unused)}."
        )
    return Attachment(join.side, annotations, notes, None if join.via is None else join.names)


def _check_agreement(keys: list[str], columns: dict[str, list[str]], join: Join) -> None:
    used = {keys[at] for at in join.match.places if at >= 0}
    rows = {row for row in zip(keys, *columns.values(), strict=True) if row[0] in used}
    if twice := sorted(key for key, count in Counter(row[0] for row in rows).items() if count > 1):
        raise InputError(
            f"The id(s) {list_some(twice)} are repeated in the column {join.key!r}, on lines that "
            "differ. Keep one line for each.",
            "duplicate_ids",
        )


def _attach_sets(sets: GeneSets, sides: Sides, options: LabelOptions) -> Attachment:
    names = sets.names_for(name for axis in sides.values() for name in axis.ids)
    join = find_join(sides, {"genes": names}, "The genes match")
    if join is None:
        raise no_ids_in_common(sides, list(sets.aliases))
    chosen = _choose_sets(sets, sets.among(list(dict.fromkeys(join.names))), options)
    homes = Counter(gene for genes in chosen.values() for gene in genes)
    label = {gene: name for name, genes in chosen.items() for gene in genes if homes[gene] == 1}
    classes = set(label.values())
    counted = (
        f"{len(chosen):,} of {len(sets.members):,} gene sets were used: {len(label):,} genes of "
        f"the matrix lie in exactly one, and {len(homes) - len(label):,} lie in several and stay "
        "unlabelled."
    )
    if len(classes) < 2:
        remedy = (
            f"Only {join.match.found} of the sets' genes are in the matrix at all: check that both "
            "are of one species, or translate the matrix's ids with --id-map."
            if join.match.found < min(_FEW_GENES, len(names) / 2)
            else "Choose sets that overlap less, with --sets or with --min-set-size and "
            "--max-set-size."
        )
        raise InputError(
            f"{counted} That leaves {len(classes)} class(es), and training needs two. {remedy}",
            "too_few_classes",
        )
    notes = [*join.match.notes(), counted]
    if join.via not in (None, MAPPED_ID):
        notes.insert(0, f"The gene sets were matched to the matrix's {join.via!r}.")
    if emptied := [name for name in chosen if name not in classes]:
        notes.append(f"{len(emptied):,} set(s) keep no gene of their own: {list_some(emptied)}.")
    labels = [label.get(gene, "") for gene in join.names]
    return Attachment(join.side, {"label": labels}, notes, None if join.via is None else join.names)


def _choose_sets(
    sets: GeneSets, present: dict[str, frozenset[str]], options: LabelOptions
) -> dict[str, frozenset[str]]:
    names = [name for wanted in options.sets for name in _sets_called(sets, wanted)]
    least, most = options.min_set_size or int(not names), options.max_set_size
    return {
        name: present[name]
        for name in names or (name for name in present if name not in _UNKNOWN_FUNCTION)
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
