"""The ways in which the promise breaks when each row is scored alone, one measurement each."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.audit.sets import HALVED, SEEDS, Table, read, splits
from benchmarks.audit.tables import markdown
from pincom import PINComClassifier
from pincom.model.scores import Guard

Judged = tuple[pd.DataFrame, Table]


def _judge(model: PINComClassifier, test: Table, asked: float) -> Judged:
    return model.predict_table(test.values, asked, rows_alone=True), test


def _delivered(judged: list[Judged]) -> str:
    called = np.concatenate([calls.accepted for calls, _ in judged])
    right = np.concatenate([calls.predicted_class == test.labels for calls, test in judged])
    return f"{right[called].mean():.3f} ({(right & called).mean():.3f})" if called.any() else "none"


def shuffled_labels(data: Path) -> str:
    cases = [
        ("NCI60", "nci60", {}, 1),
        ("PBMC", "pbmc", {}, 1),
        ("22,283 features", "nakayama", {}, 1),
        ("22,283 features, 20 selected", "nakayama", {"select_features": 20}, 1),
        ("oversampling (`rfo`, `svmo`)", "nci60_367", {"members": ["rfo", "svmo"]}, 1),
        ("every row three times", "nci60_367", {}, 3),
    ]
    lines = []
    for title, name, options, copies in cases:
        accepted = rows = 0
        for number, split in enumerate(splits(data, name)):
            train = split.train.labelled
            train = replace(train, labels=np.random.default_rng(number).permutation(train.labels))
            train = train.take(np.tile(np.arange(len(train.ids)), copies))
            calls, _ = _judge(train.fit(random_state=number, **options), split.test, 0.9)
            accepted, rows = accepted + calls.accepted.sum(), rows + len(calls)
        lines.append([title, f"{accepted} of {rows:,}"])
    return markdown("Shuffled labels", ["Case", "Accepted at 0.9"], lines)


def related_rows(data: Path) -> str:
    asked, lines = (0.7, 0.8, 0.9), []
    for title, grouped in (("speakers given", True), ("speakers not given", False)):
        models = [
            ((s.train if grouped else s.train.without_groups()).fit(random_state=s.seed), s.test)
            for s in splits(data, "vowel")
        ]
        accuracy = np.mean([model.card_.accuracy for model, _ in models])
        cells = (_delivered([_judge(*pair, precision) for pair in models]) for precision in asked)
        lines.append([title, f"{accuracy:.3f}", *cells])
    header = ["Vowel", "Held-out accuracy", *map(str, asked)]
    return markdown("Related rows: delivered precision (recall)", header, lines)


def unknown_classes(data: Path) -> str:
    lines = []
    for name, asked in (("pbmc", 0.9), ("brown", 0.9), ("nci60", 0.7), ("satellite", 0.9)):
        split = next(splits(data, name))
        train, strange, ordinary = split.train.labelled, [], []
        for left_out in pd.Series(train.labels).value_counts().index[:5]:
            model = train.take(train.labels != left_out).fit()
            scores = model.predict_scores(split.test.values)
            unguarded = model.scorer_.calibrations[0].levels(scores.confidence, scores.predicted)[0]
            withheld, unknown = scores.guard == Guard.UNLIKE_TRAINING, split.test.labels == left_out
            strange += list(withheld[unknown & (unguarded >= asked)])
            ordinary += list(withheld[~unknown & (unguarded >= asked)])
        lines.append([name, asked, *(f"{sum(w)} of {len(w):,}" for w in (strange, ordinary))])
    split = next(splits(data, "khan"))
    calls, _ = _judge(split.train.fit(), split.test, 0.9)
    withheld, unknown = calls.reason == "unlike_training", split.test.labels == "non-SRBCT"
    cells = (f"{withheld[rows].sum()} of {rows.sum()}" for rows in (unknown, ~unknown))
    lines.append([f"khan ({calls.accepted[unknown].sum()} non-SRBCT accepted)", 0.9, *cells])
    header = ["Set", "Asked", "Calls on the unknown class stopped", "Ordinary calls stopped"]
    return markdown("Whole classes left out of training", header, lines)


def unlabelled_genes(data: Path) -> str:
    table = read(data / HALVED["nci60_367"])
    genes = table.take(table.labels == "")
    known = pd.read_csv(data / "nci60_reactome21_367_withheld.csv", index_col="id").label
    truth, lines = known.reindex(genes.ids).to_numpy(), []
    for use in ("reference", "background"):
        counts = []
        for seed in range(SEEDS):
            calls, _ = _judge(table.fit(unlabelled=use, random_state=seed), genes, 0.7)
            right = calls.accepted & (calls.predicted_class == truth)
            on_known = calls.accepted & pd.notna(truth)
            bound = calls.attrs["summary"]["precision_lower_bound"] or 0.0
            counts.append((calls.accepted.sum(), right.sum(), on_known.sum(), bound))
        called, right, on_known, bound = np.mean(counts, axis=0)
        shares = (f"{share:.3f}" for share in (right / called, right / on_known, bound))
        lines.append([use, f"{called:.0f}", f"{right:.0f}", *shares])
    header = ["--unlabelled", "Calls", "Known right", "Per call", "Among withheld", "At least"]
    return markdown("All 5,798 unlabelled genes at 0.7", header, lines)


def other_mixes(data: Path) -> str:
    models = [(s.train.fit(random_state=s.seed), s.test) for s in splits(data, "pbmc")]
    lines = []
    mixes = {"all cells": ".", "T cells": "CD4|CD8", "myeloid cells": "Mono|Dendritic"}
    for title, pattern in mixes.items():
        parts = [
            (m, t.take(pd.Series(t.labels).str.contains(pattern).to_numpy())) for m, t in models
        ]
        judged = [_judge(*part, 0.9) for part in parts]
        estimate = np.mean([calls.attrs["summary"]["estimated_precision"] for calls, _ in judged])
        warned = sum(bool(calls.attrs["warnings"]) for calls, _ in judged)
        lines.append([title, _delivered(judged), f"{estimate:.3f}", f"{warned} of {len(parts)}"])
    header = ["PBMC at 0.9", "Delivered (recall)", "Estimated", "Warned"]
    return markdown("Another class mix", header, lines)


def missing_features(data: Path) -> str:
    shares, lines = (0.0, 0.08, 0.2, 0.4), []
    for name, asked in (("pbmc", 0.9), ("nci60", 0.7), ("eisen", 0.7)):
        models = [(s.train.fit(), s.test) for s in islice(splits(data, name), 4)]
        cells = []
        for share in shares:
            judged = []
            for number, (model, test) in enumerate(models):
                order = np.random.default_rng(number).permutation(len(test.features))
                values = np.where(order < share * len(order), np.nan, test.values)
                judged.append(_judge(model, replace(test, values=values), asked))
            cells.append(_delivered(judged))
        lines.append([f"{name} at {asked}", *cells])
    header = ["Columns absent", *(f"{share:.0%}" for share in shares)]
    return markdown("Missing features: delivered precision (recall)", header, lines)


STRAINS: dict[str, Callable[[Path], str]] = {
    "shuffled": shuffled_labels,
    "related": related_rows,
    "unknown": unknown_classes,
    "unlabelled": unlabelled_genes,
    "mix": other_mixes,
    "missing": missing_features,
}


def report(data: Path, names: list[str]) -> Iterator[str]:
    return (STRAINS[name](data) for name in names)
