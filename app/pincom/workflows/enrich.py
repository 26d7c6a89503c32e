"""Test a file of predictions against gene sets, without the genes that the model learnt from."""

import json
import re
from dataclasses import dataclass
from itertools import compress
from pathlib import Path

import numpy as np

from pincom.datasets.cells import cell_text
from pincom.datasets.files import InputFiles, is_zip, leading_bytes, library_reading, open_bytes
from pincom.datasets.gene_sets import read_gene_sets
from pincom.datasets.id_maps import translate
from pincom.datasets.joins import MAPPED_ID
from pincom.datasets.labelled import Dataset
from pincom.datasets.matrix import Axis
from pincom.datasets.roles import find_name
from pincom.datasets.sheets import read_sheet
from pincom.enrichment.overlaps import enrich
from pincom.errors import InputError
from pincom.model.align import list_some, match_names
from pincom.registry.catalog import Registry
from pincom.registry.versions import Version
from pincom.schemas.enrichment import Enrichment, EnrichOptions
from pincom.schemas.options import ReadOptions

_TRUE, _FALSE = ("true", "1"), ("false", "0")
_NEEDED = ("id", "predicted_class", "accepted")
_CHECKED_ROWS = 20
_NONE_LEFT_OUT = (
    "NO training genes were left out. If the file holds any, the p-values are too low: name the "
    "model with --model."
)


@dataclass(frozen=True)
class _Calls:
    """The scored rows of a file of predictions. `genes` are their ids, after any translation."""

    ids: list[str]
    genes: list[str]
    classes: list[str]
    accepted: list[bool]
    confidence: list[str]
    members: set[str]
    listed: list[tuple[str, str]]  # each gene with each of its `accepted_classes`
    of_pairs: bool
    of_candidates: bool


def enrich_file(
    files: InputFiles,
    gene_sets: Path,
    options: EnrichOptions,
    registry: Registry | None,
    model: str | None = None,
    no_model: bool = False,
) -> Enrichment:
    """`files.table` is a result of `pincom predict`.

    Without `model`, the registry is searched for the version that wrote it. With
    `no_model`, no training genes are left out.
    """
    calls = _read_calls(files, options)
    with files.reading(gene_sets):
        sets = read_gene_sets(gene_sets, options.aspect)
    training, trained_on, note = set[str](), list[str](), _NONE_LEFT_OUT
    if not no_model:
        training, trained_on, note = _training_ids(calls, registry, model)
    # Candidates are the best of all the training rows, so those are their background.
    genes = list(dict.fromkeys(calls.genes + (trained_on if calls.of_candidates else [])))
    members = sets.among(genes)
    if not any(members.values()):
        raise InputError(
            f"No id of the predictions ({list_some(calls.genes)}) is in a gene set "
            f"({list_some(sets.aliases)}). Translate the ids with --id-map.",
            "no_common_ids",
        )
    training |= {gene for id_, gene in zip(calls.ids, calls.genes, strict=True) if id_ in training}
    accepted: dict[str, set[str]] = {}
    pairs = compress(zip(calls.genes, calls.classes, strict=True), calls.accepted)
    for gene, name in [*pairs, *calls.listed]:
        if gene not in training:
            accepted.setdefault(name, set()).add(gene)
    # A GAF has no titles, only the letter of each term's branch.
    descriptions = sets.descriptions if sets.format == "GMT" else {}
    result = enrich(accepted, genes, members, training, options, descriptions)
    result.notes += [note, *match_names(genes, sets.names_for(genes)).notes()]
    if not accepted:
        result.notes.append(
            "No call on a gene outside training was accepted, so there is nothing to test. Predict "
            "at a lower --precision."
        )
    if all(calls.accepted) and not (calls.of_candidates and trained_on):
        result.notes.append(
            "Every row of the file is accepted, so the background holds accepted genes only. If "
            "it was written with --accepted-only, predict again without."
        )
    return result


def _read_calls(files: InputFiles, options: EnrichOptions) -> _Calls:
    with files.reading(files.table):
        columns = _columns(files.table)
        if "class" in columns and "predicted_class" not in columns:  # one line for each pair
            columns["predicted_class"] = columns["class"]
        names = [find_name(columns, name) for name in _NEEDED]
        if None in names:
            raise InputError(
                "Predictions need the columns id, predicted_class and accepted, and these are "
                f"{list_some(columns) or 'none'}. Give a file that `pincom predict` wrote.",
                "not_predictions",
            )
        ids, classes, accepted = (columns[name] for name in names if name)
        if odd := sorted({cell for cell in accepted if cell.lower() not in _TRUE + _FALSE}):
            raise InputError(
                f"The column accepted holds {list_some(odd)}. Write true or false.",
                "not_predictions",
            )
    translation = translate(
        {"rows": Axis(ids, columns)}, files, ReadOptions(id_map_column=options.id_map_column)
    )
    genes = translation.ids if translation else columns.get(MAPPED_ID, ids)
    confidence = columns.get("confidence", [""] * len(ids))
    kept = [at for at in range(len(ids)) if genes[at] and classes[at]]
    if not kept:
        raise InputError(
            f"{files.name_of(files.table)} holds no scored row. Predict without --accepted-only.",
            "not_predictions",
        )
    lists = columns.get("accepted_classes", ())
    return _Calls(
        ids=[ids[at] for at in kept],
        genes=[genes[at] for at in kept],
        classes=[classes[at] for at in kept],
        accepted=[accepted[at].lower() in _TRUE for at in kept],
        confidence=[confidence[at] for at in kept],
        members={name.removeprefix("pin_") for name in columns if name.startswith("pin_")},
        listed=[
            (genes[at], name) for at in kept if lists and lists[at] for name in lists[at].split("|")
        ],
        of_pairs="known" in columns and "max_pin" in columns,
        of_candidates="known" in columns and "rank" in columns,
    )


def _columns(path: Path) -> dict[str, list[str]]:
    if path.is_dir() or is_zip(path):
        return read_sheet(path).columns
    with open_bytes(path) as stream:
        start = stream.read(64)
        if re.match(rb'\s*(\[\s*(\]\s*$|\{)|\{\s*")', start):
            return _json_columns(start + b"".join(iter(lambda: stream.read(2**20), b"")))
    if start[:4] != leading_bytes(path) and start.startswith((b"PK\3\4", b"PAR1", b"\x89HDF")):
        raise InputError(
            "A workbook, Parquet or h5ad cannot be read while gzipped. Decompress it first.",
            "unknown_format",
        )
    columns = read_sheet(path).columns
    # An annotated h5ad has the calls beside columns of its own, which may have the same names.
    return columns | {
        name.removeprefix("pincom_"): cells
        for name, cells in columns.items()
        if name.startswith("pincom_")
    }


def _json_columns(text: bytes) -> dict[str, list[str]]:
    """Of an array of objects, or of one object a line."""
    with library_reading("JSON"):
        if text.lstrip().startswith(b"["):
            rows = json.loads(text)
        else:
            rows = [json.loads(line) for line in text.splitlines() if line.strip()]
        names = rows[0] if rows else _NEEDED
        return {name: [cell_text(row.get(name)) for row in rows] for name in names}


def _training_ids(
    calls: _Calls, registry: Registry | None, model: str | None
) -> tuple[set[str], list[str], str]:
    """The ids and genes that had a class in training, all of a pair model's genes, and a note."""
    versions = []
    if registry is not None:
        versions = [registry.resolve(model)] if model else _likely_sources(calls, registry)
    if registry is None or not versions:
        # Only a table that pincom wrote names members, and so surely has a model.
        if calls.members or calls.of_pairs:
            raise InputError(
                "No model here has the members and classes of these predictions, and its training "
                "genes would make the p-values too low. Set PINCOM_HOME to the model's registry, "
                "or pass --no-model if the file holds none of those genes.",
                "unknown_source",
            )
        return set(), [], _NONE_LEFT_OUT
    data = {version: registry.artifact(version).dataset() for version in versions}
    sources = versions
    if len(versions) > 1:
        sources = [one for one in versions if _reproduces(calls, registry, one, data[one])]
    sources = sources or versions
    ids = {
        name
        for version in sources
        for name, label in zip(data[version].ids, data[version].labels, strict=True)
        if label
    }
    genes: list[str] = []
    for artifact in map(registry.artifact, sources):
        if artifact.holds_pairs:
            pairs = artifact.pairs()
            genes += filter(None, pairs.genes)
            ids.update(compress(pairs.genes, np.diff(pairs.memberships.starts)))
    return ids, genes, f"The training genes are those of {' and '.join(map(str, sources))}."


def _likely_sources(calls: _Calls, registry: Registry) -> list[Version]:
    # A class that a spreadsheet would run as a formula is written after an apostrophe.
    classes = {name.lstrip("'") for name in set(calls.classes)}
    manifests = {version: registry.artifact(version).manifest for version in registry.versions()}
    return [
        version
        for version, known in manifests.items()
        if classes <= {name.lstrip("'") for name in known.classes}
        and calls.members <= set(known.members)
        and calls.of_pairs == registry.artifact(version).holds_pairs
    ]


def _reproduces(calls: _Calls, registry: Registry, version: Version, data: Dataset) -> bool:
    """Whether the version gives rows of its training table the confidence that the file does."""
    written = dict(zip(calls.ids, calls.confidence, strict=True))
    rows = [at for at, name in enumerate(data.ids) if written.get(name)][:_CHECKED_ROWS]
    if not rows:
        return False
    artifact = registry.artifact(version)
    if artifact.holds_pairs:
        scorer, called = artifact.pair_scorer(), dict(zip(calls.ids, calls.classes, strict=True))
        places = {name.lstrip("'"): at for at, name in enumerate(scorer.classes)}
        classes = [places[called[data.ids[at]].lstrip("'")] for at in rows]
        confidence = scorer.known.estimates.confidence[classes, rows]
    else:
        confidence = artifact.scorer().score(data.values[rows]).confidence
    cells = [written[data.ids[at]].replace(",", ".") for at in rows]
    with library_reading("predictions"):
        return bool(np.allclose(confidence, np.array(cells, dtype=float), atol=1e-4))
