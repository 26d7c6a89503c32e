"""One whole training: cross-validate, calibrate, and assemble the scorer."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, replace

import numpy as np

from pincom.arrays import evenly
from pincom.ensemble.calibrating import Calibrator, consult_unlabelled, fit_sharpnesses
from pincom.ensemble.card import describe
from pincom.ensemble.conditions import local_threads
from pincom.ensemble.cross_validation import choose_rounds, cross_validate
from pincom.ensemble.held_out import HeldOut
from pincom.ensemble.masking import active_members, plan_coverage
from pincom.ensemble.outlook import Reference, fit_labelled_odds, measure_outlook
from pincom.ensemble.rows import dense_rows
from pincom.ensemble.study import Study
from pincom.progress import Progress
from pincom.schemas.card import ModelCard
from pincom.schemas.method import MethodOptions
from pincom.scoring.panel import temper
from pincom.scoring.scorer import Scorer
from pincom.scoring.value_profile import ValueProfile

_MOST_REFERENCE_ROWS = 20_000
_MOST_PROFILED_VALUES = 30_000_000


@dataclass(frozen=True)
class Trained:
    scorer: Scorer
    card: ModelCard
    held_out: HeldOut


def train(
    study: Study,
    features: Sequence[str],
    classes: Sequence[str],
    options: MethodOptions,
    n_jobs: int,
    progress: Progress,
) -> Trained:
    threads = local_threads(n_jobs)
    folds, repeats = choose_rounds(study, options.preset, options.folds, options.repeats)
    with ThreadPoolExecutor(1) as beside:
        profiling = beside.submit(_profile, study)
        if threads == 1:
            wait([profiling])
        coverage = plan_coverage(study)
        panel, by_regime = cross_validate(study, coverage, folds, repeats, n_jobs, progress)
    progress("calibrating", 0, len(by_regime))
    sharpness = fit_sharpnesses(study, panel, by_regime[0])
    for found in by_regime:
        temper(found.opinions.outputs, sharpness)
    unlabelled = consult_unlabelled(study, panel, sharpness)
    calibrator = Calibrator(study, by_regime[0], unlabelled, threads)
    whole = calibrator.calibrate(by_regime[0], active_members(study, coverage, 0))
    regimes = [whole.regime]
    for number, found in enumerate(by_regime[1:], 1):
        progress("calibrating", number, len(by_regime))
        regimes.append(calibrator.calibrate(found, active_members(study, coverage, number)).regime)
    scorer = Scorer(
        features=tuple(features),
        classes=tuple(classes),
        member_names=tuple(study.members),
        blocks=study.blocks,
        profile=profiling.result(),
        normalisers=study.rows.normalisers,
        coverage=coverage,
        panel=panel,
        sharpness=sharpness,
        combination=calibrator.combination,
        regimes=tuple(regimes),
        outlook=measure_outlook(study, whole),
    )
    if reference := _score_unlabelled(study, scorer, threads):
        odds = fit_labelled_odds(study, whole, reference)
        scorer = replace(scorer, outlook=replace(scorer.outlook, labelled_odds=odds))
    progress("calibrating", len(by_regime), len(by_regime))
    card = describe(study, scorer, whole.held_out, reference, folds, repeats)
    return Trained(scorer, card, whole.held_out)


def _profile(study: Study) -> ValueProfile:
    everything = np.arange(study.rows.matrix.shape[0])
    sample = evenly(everything, max(100, _MOST_PROFILED_VALUES // study.rows.width))
    return ValueProfile.of(dense_rows(study.rows.matrix, sample))


def _score_unlabelled(study: Study, scorer: Scorer, threads: int) -> Reference | None:
    unseen = evenly(np.setdiff1d(study.unlabelled, study.background), _MOST_REFERENCE_ROWS)
    if not len(unseen):
        return None
    scores = scorer.score(study.rows.matrix[unseen], threads)
    return Reference(scores, len(study.unlabelled) / len(unseen))
