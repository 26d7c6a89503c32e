"""Double cross-validation: steps B1 and B2 of Ko and Windle.

Members, curves, thresholds and stacks are all fitted without the outer fold that they predict.
"""

import shutil
import zipfile
from importlib import metadata
from pathlib import Path
from typing import Any

import joblib
import numpy as np
from joblib import delayed

from pincom.arrays import Ints
from pincom.errors import InputError
from pincom.evaluation.predictions import Arrays, Predictions, beside_comparators, describe_rounds
from pincom.fit.cross_validation import Rounds, choose_rounds
from pincom.fit.labels import encode_groups
from pincom.fit.learners.task import assign_folds
from pincom.fit.training import train
from pincom.fit.training_set import TrainingSet
from pincom.outputs import writing
from pincom.parallel import fitting_conditions, in_parallel, one_blas_thread
from pincom.progress import Progress, silent
from pincom.schemas.evaluation import OuterOptions
from pincom.schemas.method import MethodOptions

_STAGE = "double cross-validation"
_PAPER_FOLDS, _PAPER_OUTER_REPEATS, _PAPER_INNER_REPEATS = 10, 10, 20


def predict_outer_folds(
    data: TrainingSet,
    groups: Any,
    options: MethodOptions,
    outer: OuterOptions,
    n_jobs: int = -1,
    progress: Progress = silent,
    checkpoints: Path | None = None,
) -> Predictions:
    """Predict every labelled row by a whole training that never saw it or its relatives.

    `groups` and `options` are those that `data` was prepared with.
    """
    if outer.leave_cohort_out:
        _check_cohorts(data, groups)
    around, inner = _choose_rounds(data, options, outer)
    splits = _outer_splits(data, around)
    saved = None
    if checkpoints is not None:
        rows = (data.rows.matrix, data.labelled, data.y, data.groups, data.blocks)
        saved = Checkpoints(Path(checkpoints), rows, data.members, options, around.folds, inner)
    with fitting_conditions():
        parts = _run(data, splits, inner, n_jobs, saved, progress)
    outside = f"outer {describe_rounds(*around)}"
    if outer.leave_cohort_out:
        outside = f"each of {around.folds} cohorts left out"
    held = np.concatenate(list(splits.values()))
    return Predictions.of(
        {name: np.concatenate([part[name] for part in parts], axis=-1) for name in parts[0]},
        rows=data.labelled[held],
        truth=data.y[held],
        groups=data.groups[held],
        weights=1 / (np.bincount(held)[held] * data.copies[held]),
        classes=data.class_names,
        members=tuple(data.members),
        basis=f"a double cross-validation ({outside}, inner {describe_rounds(*inner)}) of "
        f"{len(data.y):,} labelled rows",
    )


def predict_split(data: TrainingSet, held: Ints, inner: Rounds, label: str) -> Arrays:
    """Train on all labelled rows but `held`, and score those as new rows are scored."""
    one_blas_thread()
    inside, values = data.without(held, label), data.rows.matrix[data.labelled[held]]
    scorer, known, _ = train(inside, inner)
    scores, probabilities = scorer.score(values, threads=1), scorer.member_probabilities(values)
    return beside_comparators(known, scores, probabilities, inside.rng("comparators"))


def _check_cohorts(data: TrainingSet, groups: Any) -> None:
    given = encode_groups(groups, data.rows.matrix.shape[0])
    if given is None or len(np.unique(given[data.labelled])) < 2:
        raise InputError(
            "Leaving a cohort out needs two or more groups among the labelled rows. Add a `group` "
            "column, or name one with --group-column.",
            "no_groups",
        )


def _choose_rounds(
    data: TrainingSet, options: MethodOptions, outer: OuterOptions
) -> tuple[Rounds, Rounds]:
    folds, repeats = options.folds, options.repeats
    outer_folds, outer_repeats = outer.outer_folds, outer.outer_repeats
    if outer.paper_repeats:
        folds, repeats = folds or _PAPER_FOLDS, repeats or _PAPER_INNER_REPEATS
        outer_folds = outer_folds or _PAPER_FOLDS
        if not outer.leave_cohort_out:
            outer_repeats = outer_repeats or _PAPER_OUTER_REPEATS
    if outer.leave_cohort_out:
        outer_folds = int(data.groups.max()) + 1
    around = choose_rounds(data, "default", outer_folds, outer_repeats or 1)
    sizes = np.bincount(data.groups)
    if around.folds < 2 or len(data.y) - sizes.max() < 2 or len(data.y) < 4:
        raise InputError(
            f"{len(data.y)} labelled rows in {len(sizes)} group(s) are too few to split twice. "
            "Label more rows.",
            "too_few_rows",
        )
    first = _outer_splits(data, Rounds(around.folds, 1))["0.0"]
    inside = data.without(first, "0.0")
    # The repeats follow the whole table, so that what is judged is what training does.
    repeats = choose_rounds(data, options.preset, folds, repeats).repeats
    return around, Rounds(choose_rounds(inside, options.preset, folds, repeats).folds, repeats)


def _outer_splits(data: TrainingSet, around: Rounds) -> dict[str, Ints]:
    """The rows that each outer fold holds out, by its label."""
    splits: dict[str, Ints] = {}
    for repeat in range(around.repeats):
        assigned = assign_folds(data.y, data.groups, around.folds, data.rng("outer", repeat))
        splits |= {f"{repeat}.{f}": np.flatnonzero(assigned == f) for f in range(around.folds)}
    return splits


def _run(
    data: TrainingSet,
    splits: dict[str, Ints],
    inner: Rounds,
    n_jobs: int,
    saved: Checkpoints | None,
    progress: Progress,
) -> list[Arrays]:
    done = {label: part for label in splits if saved and (part := saved.load(label))}
    waiting = [label for label in splits if label not in done]
    tasks = [delayed(predict_split)(data, splits[label], inner, label) for label in waiting]
    results = in_parallel(
        tasks, n_jobs, f"{_STAGE}, resumed" if done else _STAGE, progress, len(done)
    )
    for part, label in zip(results, waiting, strict=True):
        done[label] = part
        if saved:
            saved.save(label, part)
    if saved:
        saved.clear()
    return [done[label] for label in splits]


class Checkpoints:
    """The steps of one run, in a folder named after everything that its results depend on."""

    def __init__(self, home: Path, *inputs: object) -> None:
        versions = [metadata.version(name) for name in ("pincom", "scikit-learn", "numpy")]
        self._folder = home / joblib.hash((versions, inputs), "sha1")

    def load(self, step: str) -> Arrays | None:
        """None for a step that was not finished, or whose file is damaged."""
        try:
            with (self._folder / f"{step}.npz").open("rb") as file:
                return dict(np.load(file))
        except FileNotFoundError, EOFError, ValueError, zipfile.BadZipFile:
            return None

    def save(self, step: str, arrays: Arrays) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        with writing(self._folder / f"{step}.npz") as path, path.open("wb") as file:
            np.savez(file, allow_pickle=False, **arrays)

    def clear(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)
