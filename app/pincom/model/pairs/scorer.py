"""A trained pair model: the one scorer behind every interface."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np
from joblib import cpu_count

from pincom.arrays import Bools, Floats, Ints, dense, in_runs
from pincom.model.curves import Curves
from pincom.model.normalise import Normaliser, normalise
from pincom.model.pairs.confidence import Classes, PairCalibration, member_pins
from pincom.model.pairs.data import Sparse, look_up, places_of
from pincom.model.pairs.members import PairMember
from pincom.model.pairs.sources import KeptSource, Located, NormalScores
from pincom.model.rows import Rows
from pincom.model.scorer import Expectations, check_width
from pincom.model.scores import ByRow, Guard, Scores
from pincom.model.value_profile import ValueProfile
from pincom.parallel import in_threads

_RUN_PAIRS, _RUN_ROWS = 150_000, 256
# Rounding moves a row's normal scores by less than this, and measuring it again by more.
_SAME_ROW = 0.1


def runs(rows: Ints, classes: int) -> Iterator[Ints]:
    """Runs of rows whose pairs are few enough to work on at once."""
    return in_runs(rows, int(np.clip(_RUN_PAIRS // classes, 1, _RUN_ROWS)))


@dataclass(frozen=True)
class PairScores(Scores):
    """As `Scores`, each row's best class. `probabilities` is every pair's confidence."""

    pair_levels: Floats  # (2, classes, rows)
    pair_max_pin: Floats  # (classes, rows)
    known: Bools  # (classes, rows): training had this pair
    held_out: Bools  # (rows,): a training row, with the scores of models that never saw it

    def best(self) -> Scores:
        """Without what grows with the classes."""
        own = {field.name: getattr(self, field.name) for field in fields(Scores)}
        return replace(Scores(**own), probabilities=np.empty((0, len(self.guard))))


@dataclass(frozen=True)
class Estimates(ByRow):
    """What members and nets make of some rows, before any curve is read."""

    confidence: Floats  # (classes, rows)
    max_pin: Floats  # (classes, rows)
    best_pins: Floats  # (members, rows), for the row's best class
    cases: Ints  # the row's calibration; -1 where no source has it

    def take(self, rows: Ints) -> Estimates:
        # NumPy's `take` would first copy each whole matrix, as they lie row after row.
        return Estimates(*(array[..., rows] for array in vars(self).values()))


@dataclass(frozen=True)
class KnownRows:
    """The training rows, each with the estimates of models that never saw its classes."""

    ids: tuple[str, ...]
    genes: tuple[str, ...]
    points: Floats  # (rows, features): the table's normal scores
    memberships: Sparse
    estimates: Estimates

    def named(self, ids: Sequence[str], genes: Sequence[str], count: int) -> Ints:
        """The training row of each id or, failing that, of its gene; else -1."""
        by_id, by_gene = look_up(self._ids, ids, count), look_up(self._genes, genes, count)
        return np.where(by_id >= 0, by_id, by_gene)

    def identical(self, points: Floats) -> Ints:
        return np.array([self._by_values.get(row.tobytes(), -1) for row in points], np.int64)

    @cached_property
    def _ids(self) -> dict[str, int]:
        return places_of(self.ids)

    @cached_property
    def _genes(self) -> dict[str, int]:
        return places_of(self.genes)

    @cached_property
    def _by_values(self) -> dict[bytes, int]:
        return {row.tobytes(): at for at, row in enumerate(self.points) if row.any()}


@dataclass(frozen=True)
class PairScorer:
    """A trained model, as plain arrays. A row's scores never depend on the rows beside it."""

    features: tuple[str, ...]
    classes: tuple[str, ...]
    titles: tuple[str, ...]
    member_names: tuple[str, ...]
    profile: ValueProfile
    normalisers: tuple[Normaliser, ...]
    normal_scores: NormalScores
    kept: tuple[KeptSource, ...]
    members: tuple[PairMember, ...]
    pins: Curves  # each member's PIN, by its score
    pic: Curves  # each class's, by MaxPIN
    structure: Classes
    calibrations: tuple[PairCalibration, ...]  # those with more sources first
    known: KnownRows
    expectations: Expectations

    @property
    def blocks(self) -> dict[str, Ints]:
        """The table is one source, whatever its columns are called."""
        return {}

    @property
    def normalisation(self) -> str:
        return self.normalisers[0].method if self.normalisers else "none"

    def score(
        self,
        values: Floats,
        threads: int | None = None,
        ids: Sequence[str] = (),
        genes: Sequence[str] = (),
    ) -> PairScores:
        """Score raw rows of shape (n, features), dense or sparse, where NaN is missing.

        Without `ids` or `genes`, the rows are in no source but the table.
        """
        check_width(values, self.features)

        def score_run(run: Ints) -> PairScores:
            names = ([column[at] for at in run] if column else () for column in (ids, genes or ids))
            return self._score_run(dense(values[run]), *names)

        every = runs(np.arange(values.shape[0]), len(self.classes))
        single = values.shape[0] == 1
        return PairScores.join(
            in_threads(score_run, every, 1 if single else threads or cpu_count())
        )

    def held_out(self, rows: Ints) -> PairScores:
        """Of some training rows."""
        guard = np.full(len(rows), Guard.TOO_MANY_MISSING)
        return self._finished(self.known.estimates.take(rows), guard, rows, rows >= 0)

    def of_pairs(self, scores: PairScores, rows: Ints, classes: Ints) -> Scores:
        """Some pairs, each as a call of its own."""
        predicted = np.ascontiguousarray(classes, np.int64)
        max_pin = scores.pair_max_pin[classes, rows].astype(np.float64)
        nothing = np.empty((0, len(predicted)))
        return Scores(
            predicted=predicted,
            max_pin=max_pin,
            pic=self.pic.at(predicted, max_pin),
            confidence=scores.probabilities[classes, rows].astype(np.float64),
            levels=scores.pair_levels[:, classes, rows].astype(np.float64),
            guard=scores.guard[rows],
            member_classes=nothing.astype(np.int64),
            member_pins=nothing,
            probabilities=nothing,
        )

    def _score_run(self, values: Floats, ids: Sequence[str], genes: Sequence[str]) -> PairScores:
        rows = locate(values, genes, self.normalisers, self.normal_scores, self.kept)
        named = self.known.named(ids, genes, len(values))
        seen = self._training_rows(rows, named, bool(genes))

        def estimate(is_seen: int, own: Ints) -> Estimates:
            if is_seen:
                return self.known.estimates.take(seen[own])
            return self._estimates(rows.take(own))

        estimates = Estimates.by_part((seen >= 0).astype(np.int64), estimate)
        guard = np.where(np.isnan(values).all(axis=1), Guard.NO_VALUES, Guard.TOO_MANY_MISSING)
        return self._finished(estimates, guard, np.where(seen >= 0, seen, named), seen >= 0)

    def _training_rows(self, rows: Located, named: Ints, has_names: bool) -> Ints:
        """The training row that each row is, or -1. The members know that row's classes."""
        if self.kept and has_names:
            return named  # whatever its values, the other sources would find it by its name
        points = np.asarray(rows.positions[0], np.float32)
        close = np.sqrt(((points - self.known.points[named]) ** 2).mean(axis=1)) < _SAME_ROW
        return np.where(close & (named >= 0), named, self.known.identical(points))

    def _estimates(self, rows: Located) -> Estimates:
        cases = cases_of(rows.present, [one.sources for one in self.calibrations])
        scores = np.zeros((len(self.members), len(cases), len(self.classes)), np.float32)
        for member, out in zip(self.members, scores, strict=True):
            if len(own := np.flatnonzero(rows.present[member.sources].all(axis=0))):
                out[own] = member(rows.take(own))
        confidence = np.zeros(scores.shape[1:], np.float32)
        for case in set(cases.tolist()) - {-1}:
            alike, calibration = cases == case, self.calibrations[case]
            evidence = self.structure.evidence(scores[calibration.members][:, alike])
            confidence[alike] = calibration.net(self.structure, evidence)
        active = [one.members for one in self.calibrations]
        return with_pins(confidence, scores, cases, active, self.pins, self.structure)

    def _finished(
        self, estimates: Estimates, unscored_guard: Ints, known: Ints, held_out: Bools
    ) -> PairScores:
        confidence, cases = np.ascontiguousarray(estimates.confidence.T), estimates.cases
        rows, best = np.arange(len(cases)), self.structure.best(confidence)
        sure = confidence[rows, best].astype(np.float64)
        levels, most = np.zeros((2, *confidence.shape), np.float32), np.zeros(len(cases))
        for case in set(cases.tolist()) - {-1}:
            own, calibration = cases == case, self.calibrations[case]
            levels[:, own] = calibration.levels(self.structure, confidence[own])
            most[own] = calibration.best_levels(sure[own])
        best_levels = levels[:, rows, best].astype(np.float64)
        best_levels[0] = np.minimum(best_levels[0], most)
        max_pin = estimates.max_pin[best, rows].astype(np.float64)
        return PairScores(
            predicted=best,
            max_pin=max_pin,
            pic=self.pic.at(best, max_pin),
            confidence=sure,
            levels=best_levels,
            guard=np.where(cases < 0, unscored_guard, Guard.NONE).astype(np.int64),
            member_classes=np.where(np.isnan(estimates.best_pins), -1, best),
            member_pins=estimates.best_pins.astype(np.float64),
            probabilities=estimates.confidence,
            pair_levels=levels.transpose(0, 2, 1),
            pair_max_pin=estimates.max_pin,
            known=self.known.memberships.filled(np.maximum(known, 0)).T & (known >= 0),
            held_out=held_out,
        )


def locate(
    values: Floats,
    genes: Sequence[str],
    normalisers: tuple[Normaliser, ...],
    normal_scores: NormalScores,
    kept: Sequence[KeptSource],
) -> Located:
    """Find raw, dense rows in every source."""
    if normalisers:
        values = normalise(normalisers, Rows.of(values)).dense()
    found = [
        (normal_scores.present(values), normal_scores(values)),
        *(source.locate(genes, len(values)) for source in kept),
    ]
    present, positions = zip(*found, strict=True)
    return Located(np.array(present), positions)


def cases_of(present: Bools, sources: Sequence[Bools]) -> Ints:
    """For each row, the first set of `sources` that it is in all of; -1 if there is none."""
    fits = np.array([present[one].all(axis=0) for one in sources])
    return np.where(fits.any(axis=0), fits.argmax(axis=0), -1)


def with_pins(
    confidence: Floats,
    scores: Floats,
    cases: Ints,
    active: Sequence[Bools],
    curves: Curves,
    structure: Classes,
) -> Estimates:
    """`scores` has the shape (members, rows, classes), and `active` marks each case's members."""
    pins = np.full(scores.shape, np.nan, np.float32)
    for case in set(cases.tolist()) - {-1}:
        pins[:, cases == case] = member_pins(curves, scores[:, cases == case], active[case])
    # A PIN rests on counts of pairs, so three digits lose nothing.
    pins = pins.astype(np.float16)
    best_pins = pins[:, np.arange(len(cases)), structure.best(confidence)]
    max_pin = np.fmax.reduce(pins.astype(np.float32), axis=0, initial=0).astype(np.float16)
    return Estimates(confidence.T, max_pin.T, best_pins, cases)
