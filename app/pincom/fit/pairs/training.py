"""The one training of a pair model: locate, fit the members, calibrate, assemble."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from joblib import delayed, parallel_config
from sklearn.utils.validation import check_array

from pincom.arrays import Bools, Floats, Ints, chunks, dense, evenly, join_groups
from pincom.errors import InputError, LimitError
from pincom.fit.expectations import precisions_beyond
from pincom.fit.labels import encode_groups
from pincom.fit.learners.task import seeded
from pincom.fit.levels import Tails
from pincom.fit.pairs.calibration import PairCalibrator, class_curves, source_sets, tail_curve
from pincom.fit.pairs.card import describe_pairs, describe_sources
from pincom.fit.pairs.confidence import describe_classes
from pincom.fit.pairs.learners import MOST_KERNEL_ROWS, PairTask
from pincom.fit.pairs.measures import average_precision
from pincom.fit.pairs.members import LEAST_ROWS, Plan, plan_members, table_members
from pincom.fit.pairs.sources import fit_normal_scores, keep_table
from pincom.fit.relatives import find_relatives
from pincom.fit.training_rows import TrainingRows, choose_normaliser
from pincom.fit.training_set import MATRIX_CHECKS, feature_names, relatives_notes
from pincom.model.curves import Curve, Curves
from pincom.model.pairs.confidence import PairCalibration
from pincom.model.pairs.data import NETWORK, TABLE, PairData
from pincom.model.pairs.members import PairMember
from pincom.model.pairs.scorer import (
    Estimates,
    KnownRows,
    PairScorer,
    cases_of,
    locate,
    runs,
    with_pins,
)
from pincom.model.pairs.sources import KeptSource, Located, NormalScores
from pincom.model.scorer import Expectations
from pincom.model.value_profile import ValueProfile
from pincom.parallel import fitting_conditions, in_parallel, in_threads, local_threads
from pincom.progress import Progress, silent
from pincom.schemas.card import ModelCard
from pincom.schemas.method import MethodOptions
from pincom.schemas.pairs import check_pair_options, check_pair_size

_FOLDS = 4
_MOST_VALUES, _MOST_RANKED_ROWS = 200_000_000, 20_000


@dataclass(frozen=True)
class PairModel:
    """A finished training. Rows that share a number in `groups` were never split."""

    scorer: PairScorer
    card: ModelCard
    groups: Ints


def fit_pairs(
    X: Any,
    data: PairData,
    groups: Any,
    features: Sequence[str] | None,
    options: MethodOptions,
    n_jobs: int = -1,
    progress: Progress = silent,
) -> PairModel:
    """Train on the rows `X`, whose classes and other sources are in `data`."""
    check_pair_options(options)
    on_tables, values = table_members(options.members), _checked(X, data)
    threads = local_threads(n_jobs)
    with fitting_conditions():
        table, normal_scores = _fit_table(values, options)
        normalisers = table.normalisers
        kept = _kept_sources(data)
        rows = locate(values, data.genes, normalisers, normal_scores, kept)
        names = [TABLE, *(source.name for source in kept)]
        together, copies, notes = _relatives(table, rows, groups, options.seed, threads)
        _check_sources(rows, names, together)
        plans = plan_members(rows, names, data.network, on_tables)
        members, scores = _fit_members(plans, rows, data, together, options.seed, threads, progress)
        calibrator = PairCalibrator(
            scores=scores,
            needs=np.array([plan.sources for plan in plans]),
            present=rows.present,
            memberships=data.memberships,
            classes=describe_classes(data.memberships, data.classes, data.hierarchy),
            groups=together,
            copies=copies,
            folds=options.folds or _FOLDS,
            seed=options.seed,
            threads=threads,
        )
        truth = data.memberships.matrix.astype(bool).toarray()
        found = _calibrate(calibrator, truth, progress)
        estimates = found.estimates
        scorer = PairScorer(
            features=feature_names(features, values.shape[1]),
            classes=tuple(data.classes),
            titles=tuple(data.titles),
            member_names=tuple(plan.name for plan in plans),
            profile=ValueProfile.of(values),
            normalisers=normalisers,
            normal_scores=normal_scores,
            kept=tuple(kept),
            members=tuple(members),
            pins=found.pins,
            pic=class_curves(estimates.max_pin, estimates.confidence, truth.T),
            structure=calibrator.classes,
            calibrations=tuple(found.calibrations),
            known=KnownRows(
                tuple(data.ids),
                tuple(data.genes),
                np.asarray(rows.positions[0], np.float32),
                data.memberships,
                estimates,
            ),
            expectations=_expectations(calibrator, found, truth),
        )
        if len(values) > MOST_KERNEL_ROWS:
            notes.append(
                f"To save memory, each kernel was solved in random parts of up to "
                f"{MOST_KERNEL_ROWS:,} rows, whose scores are averaged."
            )
        sources = describe_sources(names, rows.present, found.ranking_by_sources)
        card = describe_pairs(
            scorer, scores, truth, rows.present, sources, calibrator.folds, notes, threads
        )
    return PairModel(scorer, card, together)


def _checked(X: Any, data: PairData) -> Floats:
    matrix = check_array(X, **MATRIX_CHECKS)
    count, width = matrix.shape
    if count != len(data.memberships.starts) - 1:
        raise InputError(
            f"There are {count} rows and {len(data.memberships.starts) - 1} rows of labels, which "
            "is an inconsistent number of samples. Give the classes of each row.",
            "wrong_length",
        )
    check_pair_size(count, len(data.classes))
    if count * width > _MOST_VALUES:
        raise LimitError(
            f"The table has {count * width:,} values, and the limit with many classes a row is "
            f"{_MOST_VALUES:,}. Use fewer features, such as the means of groups of samples."
        )
    if not 0 < len(data.memberships.columns) < count * len(data.classes):
        raise InputError(
            "Training needs rows that have a class and rows that lack it. Add both kinds: a row "
            "with an empty label is a member of no class.",
            "too_few_classes",
        )
    return np.ascontiguousarray(dense(matrix), np.float64)


def _fit_table(values: Floats, options: MethodOptions) -> tuple[TrainingRows, NormalScores]:
    # Ranks are the same on every scale, so only a method that was asked for can matter.
    asked, every = options.normalise not in ("auto", "none"), np.arange(values.shape[1])
    normalisers = (choose_normaliser(options.normalise, values, every),) if asked else ()
    table = TrainingRows(values, normalisers)
    sample = table.take(evenly(np.arange(len(values)), _MOST_RANKED_ROWS))
    return table, fit_normal_scores(sample.dense())


def _kept_sources(data: PairData) -> list[KeptSource]:
    kept = [keep_table(name, table) for name, table in data.tables.items()]
    if data.network is not None:
        kept.append(KeptSource(NETWORK, tuple(data.network.genes), None))
    if empty := [source.name for source in kept if not source.genes]:
        raise _too_few_rows(empty[0], 0)
    return kept


def _relatives(
    table: TrainingRows, rows: Located, groups: Any, seed: int, threads: int
) -> tuple[Ints, Ints, list[str]]:
    """Each row's group and its number of copies. A row without values is like no other."""
    count, places = rows.present.shape[1], np.flatnonzero(rows.present[0])
    if len(places) < LEAST_ROWS:
        raise _too_few_rows(TABLE, len(places))
    given = encode_groups(groups, count)
    if given is not None and not np.ptp(given):
        given = None
    own = None if given is None else given[places]
    no_classes, rng = np.zeros(len(places), np.int64), seeded(seed, "relatives")
    relatives = find_relatives(table, places, no_classes, own, rng, threads)
    together, copies = count + np.arange(count), np.ones(count, np.int64)
    together[places], copies[places] = relatives.groups, relatives.copies
    if given is not None:
        together = join_groups(together, given)
    return together, copies, relatives_notes(relatives, given is not None)


def _check_sources(rows: Located, names: list[str], groups: Ints) -> None:
    for name, present in zip(names, rows.present, strict=True):
        if present.sum() < LEAST_ROWS or not np.ptp(groups[present]):
            raise _too_few_rows(name, len(np.unique(groups[present])))


def _too_few_rows(source: str, count: int) -> InputError:
    return InputError(
        f"The source {source!r} has values for only {count} independent row(s) of the table, and "
        f"needs {LEAST_ROWS}. Add rows, check that the ids are of one kind, or leave it out.",
        "too_few_rows",
    )


def _fit_members(
    plans: list[Plan],
    rows: Located,
    data: PairData,
    groups: Ints,
    seed: int,
    threads: int,
    progress: Progress,
) -> tuple[list[PairMember], Floats]:
    """The members, and their held-out scores of shape (members, rows, classes)."""
    scores = np.zeros((len(plans), len(groups), len(data.classes)), np.float32)

    def fit(plan: Plan, out: Floats) -> PairMember:
        task = PairTask(rows, data.memberships, groups, plan.sources, seeded(seed, plan.name))
        return plan.fit(task, out)

    # Threads, even beside a cluster: the members write into one array.
    with parallel_config(backend="threading"):
        tasks = [delayed(fit)(plan, out) for plan, out in zip(plans, scores, strict=True)]
        return list(in_parallel(tasks, threads, "fitting members", progress)), scores


@dataclass(frozen=True)
class _Calibrated:
    calibrations: list[PairCalibration]
    pins: Curves
    estimates: Estimates
    tails: Tails
    # The average precision of each set of sources, on the rows that are in all of them.
    ranking_by_sources: dict[tuple[bool, ...], float]


def _calibrate(calibrator: PairCalibrator, truth: Bools, progress: Progress) -> _Calibrated:
    present, scores, classes = calibrator.present, calibrator.scores, calibrator.classes
    sets = source_sets(present)
    cases, complete = cases_of(present, sets), present.all(axis=0)
    confidence = np.zeros(truth.shape, np.float32)
    calibrations, tails, ranking = [], [], {}
    for case, sources in enumerate(sets):
        progress("calibrating", case, len(sets))
        calibration, found, surest = calibrator.calibrate(sources, cases == case)
        np.copyto(confidence, found, where=(cases == case)[:, None])
        calibrations.append(calibration)
        tails.append(surest)
        if len(sets) > 1 and truth[complete].any():
            ranking[tuple(sources.tolist())] = average_precision(found[complete], truth[complete])

    def pin_curve(member: int) -> Curve:
        usable = present[calibrator.needs[member]].all(axis=0)
        curve = tail_curve(scores[member, usable], truth[usable])
        return Curve(curve.thresholds, curve.precision)

    pins = Curves.of(in_threads(pin_curve, range(len(scores)), calibrator.threads))
    active = [one.members for one in calibrations]

    def estimate(run: Ints) -> Estimates:
        return with_pins(confidence[run], scores[:, run], cases[run], active, pins, classes)

    every = runs(np.arange(len(cases)), truth.shape[1])
    estimates = Estimates.join(in_threads(estimate, every, calibrator.threads))
    progress("calibrating", len(sets), len(sets))
    return _Calibrated(calibrations, pins, estimates, tails[0], ranking)


def _expectations(calibrator: PairCalibrator, found: _Calibrated, truth: Bools) -> Expectations:
    classes, confidence = calibrator.classes, found.estimates.confidence
    highest = confidence.max(axis=1)[None]
    levels = np.max([one.levels(classes, highest)[:, 0] for one in found.calibrations], axis=0)
    reachable = np.append(levels[1], levels[0].max()).astype(np.float64)
    beyond = precisions_beyond(reachable[-1])
    best = np.concatenate(
        [
            classes.best(confidence[:, run].T)
            for run in chunks(np.arange(len(truth)), truth.shape[1])
        ]
    )
    return Expectations(
        labelled_rows=len(truth),
        class_shares=classes.shares.astype(np.float64),
        predicted_shares=np.bincount(best, minlength=truth.shape[1]) / len(best),
        reachable=reachable,
        precisions=beyond,
        growth=found.tails.growth_needed(beyond),
        by_max_pin=tail_curve(found.estimates.max_pin.astype(np.float32), truth.T),
        labelled_odds=None,
    )
