"""Step A1: every member's opinion of rows that it was not fitted on, whole and masked."""

from dataclasses import dataclass

import numpy as np
from joblib import Parallel, delayed

from pincom.arrays import Ints
from pincom.ensemble.conditions import local_threads, one_blas_thread
from pincom.ensemble.fitting import fit_panel
from pincom.ensemble.masking import MASKED_SHARES, hide
from pincom.ensemble.members import WIDE_FEATURES
from pincom.ensemble.rows import dense_rows
from pincom.ensemble.study import Study
from pincom.learners.task import assign_folds
from pincom.progress import Progress
from pincom.scoring.coverage import Coverage
from pincom.scoring.normalise import normalise
from pincom.scoring.panel import Opinions, Panel
from pincom.scoring.rows import Rows

# Masked regimes are measured on about this many predictions, from the first two rounds.
_MASKED_PREDICTIONS, _MASKED_ROUNDS = 4000, 2


@dataclass(frozen=True)
class OutOfFold:
    """Predictions in one regime: `rows` are places among the labelled rows, with repeats."""

    rows: Ints
    opinions: Opinions


def choose_rounds(
    study: Study, preset: str, folds: int | None, repeats: int | None
) -> tuple[int, int]:
    """Folds and repeats. More of each steady a small table's curves, and add little to a large."""
    rows, groups = len(study.y), int(study.groups.max()) + 1
    if preset == "paper":
        return min(folds or 10, groups), repeats or 10
    few = 600 if study.rows.width > WIDE_FEATURES else 1500
    folds = min(folds or (10 if rows <= few else 5 if rows <= 5000 else 3), groups)
    return folds, repeats or (1 if folds == groups else int(np.clip(900 // rows, 1, 3)))


def cross_validate(
    study: Study, coverage: Coverage, folds: int, repeats: int, n_jobs: int, progress: Progress
) -> tuple[Panel, list[OutOfFold]]:
    """The members fitted on all rows, and the out-of-fold predictions of each regime."""
    # A tall table has few folds. Cores beyond them fit a fold's members side by side.
    threads = max(1, local_threads(n_jobs) // (folds * repeats + 1))
    tasks = [delayed(_fit_all)(study, threads)]
    for repeat in range(repeats):
        assigned = assign_folds(study.y, study.groups, folds, study.rng("folds", repeat))
        masked = _MASKED_PREDICTIONS // folds if repeat < _MASKED_ROUNDS else 0
        tasks += [
            delayed(_run_fold)(study, coverage, assigned, fold, masked, f"{repeat}.{fold}", threads)
            for fold in range(folds)
        ]
    progress("cross-validating", 0, len(tasks))
    results = []
    for result in Parallel(n_jobs, prefer="threads", return_as="generator", batch_size=1)(tasks):
        results.append(result)
        progress("cross-validating", len(results), len(tasks))
    panel, *by_fold = results
    regimes = []
    for regime in range(len(by_fold[0])):
        parts = [found[regime] for found in by_fold if regime < len(found)]
        rows = np.concatenate([part.rows for part in parts])
        regimes.append(OutOfFold(rows, Opinions.join([part.opinions for part in parts])))
    return panel, regimes


def _fit_all(study: Study, threads: int) -> Panel:
    one_blas_thread()
    return fit_panel(study, np.arange(len(study.y)), "all", threads)


def _run_fold(
    study: Study,
    coverage: Coverage,
    assigned: Ints,
    fold: int,
    masked_rows: int,
    label: str,
    threads: int,
) -> list[OutOfFold]:
    one_blas_thread()
    panel = fit_panel(study, np.flatnonzero(assigned != fold), label, threads)
    rows, held = study.rows, np.flatnonzero(assigned == fold)
    found = [OutOfFold(held, rows.consult(panel, study.labelled[held]))]
    if masked_rows:
        rng = study.rng(label, "masks")
        held = rng.permutation(held)[:masked_rows]
        raw = dense_rows(rows.matrix, study.labelled[held])
        noise = rng.random(raw.shape, dtype=np.float32)
        for regime in range(1, len(coverage.patterns) * len(MASKED_SHARES)):
            hidden = normalise(rows.normalisers, Rows.of(hide(raw, coverage, regime, noise)))
            found.append(OutOfFold(held, panel.opinions(hidden)))
    return found
