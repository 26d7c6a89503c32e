"""Double cross-validation: steps B1 and B2 of Ko and Windle.

Members, curves, thresholds and stacks are all fitted without the outer fold that they predict.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np
from joblib import Parallel, delayed

from pincom.arrays import Ints
from pincom.ensemble.calibrating import Calibrator, consult_unlabelled, fit_sharpnesses
from pincom.ensemble.classifier import PINComClassifier
from pincom.ensemble.conditions import fitting_conditions, one_blas_thread
from pincom.ensemble.cross_validation import OutOfFold, choose_rounds
from pincom.ensemble.fitting import fit_panel
from pincom.ensemble.labels import encode_groups
from pincom.ensemble.study import Study
from pincom.errors import InputError
from pincom.evaluation.checkpoints import Arrays, Checkpoints
from pincom.evaluation.comparators import run_comparators
from pincom.evaluation.predictions import Predictions, describe_rounds
from pincom.evaluation.studies import narrowed, study_of
from pincom.learners.task import assign_folds
from pincom.progress import Progress
from pincom.schemas.evaluation import OuterOptions
from pincom.scoring.panel import Opinions, temper
from pincom.scoring.scores import Scores

_STAGE = "double cross-validation"
_PAPER_FOLDS, _PAPER_OUTER_REPEATS, _PAPER_INNER_REPEATS = 10, 10, 20


@dataclass(frozen=True)
class Rounds:
    folds: int
    repeats: int


def double_cross_validate(
    classifier: PINComClassifier,
    X: Any,
    y: Any,
    groups: Any = None,
    outer: OuterOptions | None = None,
    *,
    feature_names: Sequence[str] | None = None,
    progress: Progress | None = None,
    checkpoints: Path | None = None,
) -> Predictions:
    """Predict every labelled row by a whole training that never saw it or its relatives.

    Parameters
    ----------
    classifier : PINComClassifier
        Need not be fitted. Its `folds` and `repeats` are those of the inner loop.
    X, y, groups, feature_names, progress
        As for `PINComClassifier.fit`.
    outer : OuterOptions, optional
    checkpoints : Path, optional
        A folder for finished outer folds. The same call resumes from them, and removes them
        when it ends.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> model = PINComClassifier(members=["lda", "knn"], folds=3, repeats=1)
    >>> found = double_cross_validate(model, *load_iris(return_X_y=True))
    >>> len(found.truth), bool(found.correct.mean() > 0.9)
    (150, True)
    """
    outer = outer or OuterOptions()
    with fitting_conditions():
        study, classes = study_of(classifier, X, y, groups, feature_names)
        if outer.leave_cohort_out:
            _check_cohorts(study, groups)
        around, inner = _choose_rounds(study, classifier, outer)
        splits = _outer_splits(study, around)
        saved = None
        if checkpoints is not None:
            method = classifier.get_params(deep=False) | {"n_jobs": 0, "random_state": study.seed}
            data = (study.rows.matrix, study.labelled, study.y, study.groups, study.blocks)
            saved = Checkpoints(Path(checkpoints), data, method, around.folds, inner)
        parts = _run(study, splits, inner, classifier.n_jobs, saved, progress or (lambda *_: None))
    outside = f"outer {describe_rounds(around.folds, around.repeats)}"
    if outer.leave_cohort_out:
        outside = f"each of {around.folds} cohorts left out"
    basis = (
        f"a double cross-validation ({outside}, inner "
        f"{describe_rounds(inner.folds, inner.repeats)}) of {len(study.y):,} labelled rows"
    )
    return join_splits(study, tuple(map(str, classes)), parts, basis)


def _check_cohorts(study: Study, groups: Any) -> None:
    given = encode_groups(groups, study.rows.matrix.shape[0])
    if given is None or len(np.unique(given[study.labelled])) < 2:
        raise InputError(
            "Leaving a cohort out needs two or more groups among the labelled rows. Add a `group` "
            "column, or name one with --group-column.",
            "no_groups",
        )


def _choose_rounds(
    study: Study, classifier: PINComClassifier, outer: OuterOptions
) -> tuple[Rounds, Rounds]:
    folds, repeats = classifier.folds, classifier.repeats
    outer_folds, outer_repeats = outer.outer_folds, outer.outer_repeats
    if outer.paper_repeats:
        folds, repeats = folds or _PAPER_FOLDS, repeats or _PAPER_INNER_REPEATS
        outer_folds = outer_folds or _PAPER_FOLDS
        if not outer.leave_cohort_out:
            outer_repeats = outer_repeats or _PAPER_OUTER_REPEATS
    if outer.leave_cohort_out:
        outer_folds = int(study.groups.max()) + 1
    around = Rounds(*choose_rounds(study, "default", outer_folds, outer_repeats or 1))
    sizes = np.bincount(study.groups)
    if around.folds < 2 or len(study.y) - sizes.max() < 2 or len(study.y) < 4:
        raise InputError(
            f"{len(study.y)} labelled rows in {len(sizes)} group(s) are too few to split twice. "
            "Label more rows.",
            "too_few_rows",
        )
    first = _outer_splits(study, Rounds(around.folds, 1))["0.0"]
    inside = narrowed(study, np.setdiff1d(np.arange(len(study.y)), first), "0.0")
    # The repeats follow the whole table, so that what is judged is what training does.
    repeats = choose_rounds(study, classifier.preset, folds, repeats)[1]
    return around, Rounds(choose_rounds(inside, classifier.preset, folds, repeats)[0], repeats)


def _outer_splits(study: Study, around: Rounds) -> dict[str, Ints]:
    """The rows that each outer fold holds out, by its label."""
    splits: dict[str, Ints] = {}
    for repeat in range(around.repeats):
        assigned = assign_folds(study.y, study.groups, around.folds, study.rng("outer", repeat))
        splits |= {f"{repeat}.{f}": np.flatnonzero(assigned == f) for f in range(around.folds)}
    return splits


def _run(
    study: Study,
    splits: dict[str, Ints],
    inner: Rounds,
    n_jobs: int,
    saved: Checkpoints | None,
    progress: Progress,
) -> list[Arrays]:
    done = {label: part for label in splits if saved and (part := saved.load(label))}
    stage = f"{_STAGE}, resumed" if done else _STAGE
    progress(stage, len(done), len(splits))
    waiting = [label for label in splits if label not in done]
    results = Parallel(n_jobs, prefer="threads", return_as="generator", batch_size=1)(
        delayed(predict_split)(study, splits[label], inner, label) for label in waiting
    )
    for label, part in zip(waiting, results, strict=True):
        done[label] = part
        if saved:
            saved.save(label, part)
        progress(stage, len(done), len(splits))
    if saved:
        saved.clear()
    return [done[label] for label in splits]


def predict_split(study: Study, held: Ints, inner: Rounds, label: str) -> Arrays:
    """Train on all labelled rows but `held`, and predict those."""
    one_blas_thread()
    inside = narrowed(study, np.setdiff1d(np.arange(len(study.y)), held), label)
    known = _out_of_fold(inside, inner)
    panel = fit_panel(inside, np.arange(len(inside.y)), "all")
    opinions = study.rows.consult(panel, study.labelled[held])
    sharpness = fit_sharpnesses(inside, panel, known)
    temper(known.opinions.outputs, sharpness)
    temper(opinions.outputs, sharpness)
    calibrator = Calibrator(inside, known, consult_unlabelled(inside, panel, sharpness))
    regime = calibrator.calibrate(known, np.ones(len(study.members), dtype=bool)).regime
    scores = regime.judge(calibrator.combination, opinions, np.zeros(len(held), np.int64))
    classes, sureness = run_comparators(
        known.opinions.outputs,
        inside.y[known.rows],
        known.rows,
        opinions.outputs,
        inside.rng("comparators"),
    )
    return vars(scores) | {
        "held": held,
        "member_probabilities": opinions.outputs,
        "comparator_classes": classes,
        "comparator_scores": sureness,
    }


def _out_of_fold(study: Study, inner: Rounds) -> OutOfFold:
    """Training's cross-validation, without the masked copies that serve incomplete rows."""
    rows, opinions = [], []
    for repeat in range(inner.repeats):
        assigned = assign_folds(study.y, study.groups, inner.folds, study.rng("folds", repeat))
        for fold in np.unique(assigned):
            panel = fit_panel(study, np.flatnonzero(assigned != fold), f"{repeat}.{fold}")
            rows.append(np.flatnonzero(assigned == fold))
            opinions.append(study.rows.consult(panel, study.labelled[rows[-1]]))
    return OutOfFold(np.concatenate(rows), Opinions.join(opinions))


def join_splits(
    study: Study, classes: tuple[str, ...], parts: list[Arrays], basis: str
) -> Predictions:
    joined = {name: np.concatenate([part[name] for part in parts], axis=-1) for name in parts[0]}
    held = joined["held"]
    return Predictions(
        rows=study.labelled[held],
        truth=study.y[held],
        groups=study.groups[held],
        weights=1 / (np.bincount(held)[held] * study.copies[held]),
        member_probabilities=joined["member_probabilities"],
        scores=Scores(*(joined[field.name] for field in fields(Scores))),
        classes=classes,
        members=tuple(study.members),
        comparator_classes=joined["comparator_classes"],
        comparator_scores=joined["comparator_scores"],
        basis=basis,
    )
