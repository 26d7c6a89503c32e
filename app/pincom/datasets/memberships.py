"""Read a table whose rows have any number of classes, with its hierarchy and other sources."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from pincom.datasets.files import InputFiles
from pincom.datasets.gene_sets import GeneSets, holds_gene_sets, read_gene_sets
from pincom.datasets.hierarchies import read_hierarchy
from pincom.datasets.id_maps import one_gene, translate
from pincom.datasets.joins import MAPPED_ID, allowed_sides
from pincom.datasets.label_files import UNKNOWN_FUNCTION, choose_sets, join_sets, notes_of_join
from pincom.datasets.labelled import Dataset, label_matrix, open_table, read_labelled
from pincom.datasets.labels import class_names
from pincom.datasets.matrix import Matrix, Source
from pincom.datasets.sources import read_gene_table, read_network
from pincom.errors import InputError, LimitError
from pincom.model.align import list_some
from pincom.model.hierarchy import Hierarchy
from pincom.model.pairs.data import NETWORK, TABLE, PairData, Sparse
from pincom.schemas.models import check_name
from pincom.schemas.options import LabelOptions
from pincom.schemas.pairs import MOST_SOURCES, check_pair_size

if TYPE_CHECKING:
    from pincom.model.pairs.scorer import PairScorer

# The rows of each class.
type Members = dict[str, set[int]]


@dataclass(frozen=True)
class PairDataset:
    """The labels of `table` list each row's classes, joined by `|`."""

    table: Dataset
    pairs: PairData

    @classmethod
    def of(cls, table: Dataset, pairs: PairData, notes: Iterable[str] = ()) -> PairDataset:
        names, rows = np.array(pairs.classes, object), pairs.memberships
        labels = ["|".join(own) for own in np.split(names[rows.columns], rows.starts[1:-1])]
        return cls(replace(table, labels=labels, notes=[*table.notes, *notes]), pairs)


def has_gene_sets(files: InputFiles) -> bool:
    if files.labels is None:
        return False
    with files.reading(files.labels):
        return holds_gene_sets(files.labels, files.name_of(files.labels))


def wants_pairs(files: InputFiles, options: LabelOptions) -> bool:
    """Whether these files and options train a model of pairs, and not one of one class a row."""
    exclusive = options.exclusive or getattr(options, "preset", None) == "paper"
    if not exclusive and (options.label_separator is not None or has_gene_sets(files)):
        return True
    if files.for_pairs():
        remedy = (
            "Leave out --exclusive and --preset paper"
            if exclusive
            else "Give gene sets with --labels, or pass --label-separator '|'"
        )
        raise InputError(
            "A hierarchy, a network and other sources serve a model with many classes a row. "
            f"{remedy}.",
            "bad_option",
        )
    return False


def read_exclusive(files: InputFiles, options: LabelOptions) -> Dataset:
    """One class a row. By the paper's rule, a row that lists several is unlabelled."""
    return keep_exclusive(read_labelled(files, options), files, options)


def keep_exclusive(dataset: Dataset, files: InputFiles, options: LabelOptions) -> Dataset:
    if options.label_separator is None or has_gene_sets(files):
        return dataset
    members, notes = split_labels(dataset.labels, options.label_separator, options.keep_labels)
    own = defaultdict(list)
    for name, rows in members.items():
        for row in rows:
            own[row].append(name)
    notes.append(
        f"{sum(len(o) > 1 for o in own.values()):,} row(s) of several classes stay unlabelled."
    )
    labels = [own[row][0] if len(own[row]) == 1 else "" for row in range(len(dataset.ids))]
    return replace(dataset, labels=labels, notes=dataset.notes + notes)


def read_pairs(files: InputFiles, options: LabelOptions) -> PairDataset:
    """Read all that a pair model is trained on."""
    source = open_table(files, options, unscaled=True)
    with files.reading(files.table):
        matrix = source.read()
    return with_other_files(source, matrix, files, options)


def with_other_files(
    source: Source, matrix: Matrix, files: InputFiles, options: LabelOptions
) -> PairDataset:
    """The same, for a matrix that was read from `source`."""
    check_source_names(files.sources)
    hierarchy = None
    if files.hierarchy is not None:
        with files.reading(files.hierarchy):
            hierarchy = read_hierarchy(files.hierarchy, files.name_of(files.hierarchy))
    found = label_pairs(source, matrix, files, options, hierarchy)
    network, tables = None, {}
    if files.network is not None:
        with files.reading(files.network):
            network = read_network(files.network, found.pairs.genes)
    for name, path in files.sources.items():
        with files.reading(path):
            tables[name] = read_gene_table(path, found.pairs.genes)
    pairs = replace(found.pairs, network=network, tables=tables)
    return PairDataset(replace(found.table, notes=found.table.notes + _coverage(pairs)), pairs)


def _coverage(pairs: PairData) -> list[str]:
    sources = {name: set(table.genes) for name, table in pairs.tables.items()}
    if pairs.network is not None:
        sources[NETWORK] = set(pairs.network.genes)
    return [
        f"The source {name!r} has {sum(gene in genes for gene in pairs.genes):,} of the table's "
        f"{len(pairs.genes):,} rows, and {len(genes.difference(pairs.genes)):,} other genes."
        for name, genes in sources.items()
    ]


def check_source_names(names: Collection[str]) -> None:
    if len(names) > MOST_SOURCES:
        raise LimitError(
            f"There are {len(names)} sources, and the limit is {MOST_SOURCES}. Merge some."
        )
    for name in names:
        if check_name(name) in (TABLE, NETWORK):
            raise InputError(
                f"{name!r} is the name of a built-in source. Choose another.", "bad_name"
            )


def label_pairs(
    source: Source,
    matrix: Matrix,
    files: InputFiles,
    options: LabelOptions,
    hierarchy: Hierarchy | None,
    model: PairScorer | None = None,
) -> PairDataset:
    """Give the classes to a matrix that was read from `source`, to train on or to test `model`."""
    sides = allowed_sides(matrix.rows, matrix.columns, None)
    translation = translate(sides, files, options)
    named = matrix if translation is None else translation.applied_to(matrix)
    sets, notes = None, list[str]()
    if has_gene_sets(files):
        assert files.labels is not None
        with files.reading(files.labels):
            sets = read_gene_sets(files.labels, options.aspect)
            named, transposed, notes = _joined_to_sets(named, sets, options)
        # The classes come below, so every row is left unlabelled here.
        unlabelled = options.model_copy(update={"transpose": transposed, "label_column": "label"})
        table = label_matrix(source, named, replace(files, labels=None), unlabelled, model, True)
    else:
        table = label_matrix(source, matrix, files, options, model, True)
    axis = named.columns if table.transposed else named.rows
    gene_of = dict(zip(axis.ids, axis.annotations.get(MAPPED_ID, axis.ids), strict=True))
    genes = [gene_of.get(name, name) for name in table.ids]
    if sets is None:
        separator, known = options.label_separator or "|", () if model is None else model.classes
        members, notes = split_labels(table.labels, separator, options.keep_labels, known)
    else:
        members = _members_of_sets(sets, genes)
    titles = {} if sets is None else sets.titles()
    if hierarchy is not None:
        strict = sets is None and model is None
        members, hierarchy = with_ancestors(members, hierarchy, titles, strict, notes)
    chosen = _chosen(members, sets, hierarchy, options, notes)
    pairs = pair_data(table.ids, genes, chosen, len(genes), hierarchy, titles)
    return PairDataset.of(table, pairs, notes)


def _joined_to_sets(
    matrix: Matrix, sets: GeneSets, options: LabelOptions
) -> tuple[Matrix, bool, list[str]]:
    """The matrix with its genes and empty labels, whether they are its columns, and notes."""
    sides = allowed_sides(matrix.rows, matrix.columns, options.transpose)
    join = join_sets(sets, sides)
    axis, notes = matrix.side(join.side), notes_of_join(join)
    annotations = {"label": [""] * len(axis)}
    if join.via not in (None, MAPPED_ID):
        annotations[MAPPED_ID] = list(map(one_gene, join.names))
    return matrix.with_side(join.side, axis.annotated(annotations)), join.side == "columns", notes


def _members_of_sets(sets: GeneSets, genes: Sequence[str]) -> Members:
    rows = defaultdict(list)
    for row, gene in enumerate(genes):
        rows[gene].append(row)
    present = sets.among([gene for gene in rows if gene])
    return {name: {row for gene in own for row in rows[gene]} for name, own in present.items()}


def split_labels(
    cells: Sequence[str], separator: str, keep: Collection[str] = (), classes: Collection[str] = ()
) -> tuple[Members, list[str]]:
    """The rows of each class that some cell lists, and notes on how the names were read.

    >>> split_labels(["01|01.02", "", "01 | unknown"], "|")[0]
    {'01': {0, 2}, '01.02': {0}}
    """
    listed = [(row, name) for row, cell in enumerate(cells) for name in cell.split(separator)]
    names, notes = class_names([name for _, name in listed], keep, classes)
    members: Members = {}
    for (row, _), name in zip(listed, names, strict=True):
        if name:
            members.setdefault(name, set()).add(row)
    return members, notes


def with_ancestors(
    members: Members,
    hierarchy: Hierarchy,
    descriptions: Mapping[str, str],
    strict: bool,
    notes: list[str],
) -> tuple[Members, Hierarchy]:
    """Add each class's rows to its ancestors.

    A set may have its term as its description, as Reactome's do, and the term then takes its name.
    `strict` refuses a class that the hierarchy lacks, which in a table of labels is likely a slip.
    """
    hierarchy = hierarchy.including(members)
    described = {
        term: name
        for name in members
        if hierarchy.term(name) is None and (term := hierarchy.term(descriptions.get(name, "")))
    }
    hierarchy = hierarchy.renamed(described)
    unknown = [name for name, rows in members.items() if rows and hierarchy.term(name) is None]
    lacking = f"The hierarchy lacks {len(unknown):,} of the classes: {list_some(unknown)}"
    if unknown and (strict or len(unknown) == sum(map(bool, members.values()))):
        raise InputError(
            f"{lacking}. Its terms are like {list_some(hierarchy.parents, 3)}. Correct "
            "the labels, or add these terms to it.",
            "unknown_term",
        )
    if unknown:
        notes.append(
            f"{lacking}. They were kept, without ancestors; a whole ontology of the annotation's "
            "own release would have them."
        )
    closed: Members = defaultdict(set)
    for name, rows in members.items():
        for term in hierarchy.with_ancestors([hierarchy.term(name) or name]):
            closed[term] |= rows
    return {
        n: rows for n, rows in closed.items() if n in members or n.casefold() != "root"
    }, hierarchy


def _chosen(
    members: Members,
    sets: GeneSets | None,
    hierarchy: Hierarchy | None,
    options: LabelOptions,
    notes: list[str],
) -> Members:
    """The classes that --sets and the limits of size leave."""
    titles = (sets.descriptions if sets else {}) | (hierarchy.titles if hierarchy else {})
    every = {name: frozenset(map(str, rows)) for name, rows in members.items()}
    described = GeneSets("", every, {name: titles.get(name, "") for name in every})
    names = sorted(choose_sets(described, every, options))
    chosen = {name: members[name] for name in names if members[name]}
    if not chosen:
        sizes = [len(rows) for name, rows in members.items() if name not in UNKNOWN_FUNCTION]
        raise InputError(
            f"No class is left: of {len(members):,}, the largest has {max(sizes, default=0):,} "
            "row(s) of the matrix. Check the labels, --sets, --min-set-size and --max-set-size.",
            "too_few_classes",
        )
    if len(chosen) < len(members.keys() - UNKNOWN_FUNCTION):
        notes.append(
            f"{len(chosen):,} of {len(members):,} classes were used. The others have no row here, "
            "or were not chosen."
        )
    return chosen


def pair_data(
    ids: list[str],
    genes: list[str],
    members: Members,
    rows: int,
    hierarchy: Hierarchy | None,
    descriptions: Mapping[str, str],
) -> PairData:
    """With the classes in the order of `members`."""
    from scipy import sparse

    check_pair_size(rows, len(members))
    classes = list(members)
    cells = [(row, at) for at, name in enumerate(classes) for row in members[name]]
    places = np.array(cells, np.int32).reshape(-1, 2).T
    matrix = sparse.coo_array((np.ones(len(cells)), tuple(places)), (rows, len(classes)))
    titles = dict(descriptions) | (hierarchy.titles if hierarchy else {})
    shown = [title if (title := titles.get(name, "")) != name else "" for name in classes]
    return PairData(ids, genes, classes, shown, Sparse.of(matrix), hierarchy)
