"""The one scorer behind the estimator, the command line and the service."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from joblib import cpu_count

from pincom.arrays import Bools, Floats, Ints
from pincom.calibration.curve import RecallPrecision
from pincom.errors import InputError
from pincom.scoring.by_row import ByRow
from pincom.scoring.combination import Combination
from pincom.scoring.confidence import Confidence, Levels, class_logistic, floored_logs
from pincom.scoring.coverage import Coverage, Guard
from pincom.scoring.curves import Curves
from pincom.scoring.jit import Indices, Matrix, Vector, kernel
from pincom.scoring.kernels.foreign import Foreign
from pincom.scoring.normalise import Normaliser, normalise
from pincom.scoring.panel import BLOCK_ROWS, Opinions, Panel, temper
from pincom.scoring.rows import Rows
from pincom.scoring.value_profile import ValueProfile

# Threads take runs of rows, as each hand-over of the GIL costs about a row's time.
_LEAST_RUN, _MOST_RUN, _RUN_VALUES = 16, 8 * BLOCK_ROWS, 1_000_000


@dataclass(frozen=True)
class Scores(ByRow):
    """All that is known of some rows before a precision is asked. Rows are the last axis.

    Every row has a class, even one that a guard withholds; `decide` blanks what it must.
    """

    predicted: Ints
    max_pin: Floats
    pic: Floats
    confidence: Floats
    levels: Floats  # (2, rows): overall, and within the predicted class
    guard: Ints
    member_classes: Ints  # (members, rows); -1 where a member's block is missing
    member_pins: Floats
    probabilities: Floats  # (classes, rows)


@dataclass(frozen=True)
class Regime:
    """The calibration for rows with one pattern of missing features; see `Coverage`."""

    active: Bools  # (members,)
    confidence: Confidence
    levels: Levels
    pic: Curves
    distance_limits: Floats  # see `withhold`
    background_limit: float

    def judge(self, combination: Combination, opinions: Opinions, guard: Ints) -> Scores:
        """`opinions` holds probabilities by now, and `guard` what `Coverage` found."""
        classes, pins, predicted, max_pin = combination.votes(opinions.outputs, self.active)
        logs = floored_logs(opinions.outputs)
        confidence, probabilities = self.confidence(logs, predicted, opinions.distances)
        guard, levels = withhold(
            guard,
            self.levels(confidence, predicted),
            predicted,
            confidence,
            opinions.distances,
            self.distance_limits,
            opinions.background,
            self.background_limit,
        )
        pic = self.pic.at(predicted, max_pin)
        return Scores(
            predicted, max_pin, pic, confidence, levels, guard, classes, pins, probabilities
        )


@dataclass(frozen=True)
class Outlook:
    """What training expects of complete rows, for summaries and warnings."""

    labelled_rows: int
    class_shares: Floats  # the mean held-out probability of each class
    predicted_shares: Floats
    reachable: Floats  # by class, and last overall
    precisions: Floats  # ascending; for each, `growth` is the factor more rows it would take
    growth: Floats
    by_max_pin: RecallPrecision
    # (classes, 2), for `class_logistic`: the chance that a call is on a labelled row, in a table
    # like the training table. None when that had no unlabelled rows.
    labelled_odds: Floats | None

    def labelled_share(self, confidence: Floats, predicted: Ints) -> Floats | None:
        if self.labelled_odds is None:
            return None
        return class_logistic(confidence[None], predicted, self.labelled_odds)


@dataclass(frozen=True)
class Scorer:
    """A trained model, as plain arrays. A row's scores never depend on the rows beside it."""

    features: tuple[str, ...]
    classes: tuple[str, ...]
    member_names: tuple[str, ...]
    blocks: dict[str, Ints]
    profile: ValueProfile
    normalisers: tuple[Normaliser, ...]
    coverage: Coverage
    panel: Panel
    sharpness: tuple[float | None, ...]
    combination: Combination
    regimes: tuple[Regime, ...]
    outlook: Outlook

    @property
    def normalisation(self) -> str:
        """The method applied to every column; "none" also where blocks differ in theirs."""
        methods = {normaliser.method for normaliser in self.normalisers}
        everywhere = len(self.normalisers) == max(len(self.blocks), 1)
        return methods.pop() if everywhere and len(methods) == 1 else "none"

    @property
    def foreign_members(self) -> tuple[str, ...]:
        named = zip(self.member_names, self.panel.members, strict=True)
        return tuple(name for name, member in named if isinstance(member.kernel, Foreign))

    def with_estimators(self, estimators: Mapping[str, Any]) -> Self:
        """Attach the fitted scikit-learn estimators of the foreign members."""
        members = tuple(
            replace(member, kernel=replace(member.kernel, estimator=estimators[name]))
            if isinstance(member.kernel, Foreign)
            else member
            for name, member in zip(self.member_names, self.panel.members, strict=True)
        )
        return replace(self, panel=replace(self.panel, members=members))

    def warm_up(self) -> None:
        """Score one row, which pages in the arrays and shows that the model is whole."""
        self.score(np.zeros((1, len(self.features))))

    def score(self, values: Any, threads: int | None = None) -> Scores:
        """Score raw rows of shape (n, features), where NaN is missing; by default on all cores.

        `values` is an array or a sparse matrix, and the same rows score alike as either.
        """
        if values.ndim != 2 or values.shape[1] != len(self.features):
            raise InputError(
                f"The model takes rows of {len(self.features)} values, and got an array of shape "
                f"{values.shape}. Send one value for each feature, in the model's order.",
                "wrong_width",
            )
        values = values if isinstance(values, np.ndarray) else values.tocsr()
        count = values.shape[0]
        if count <= _LEAST_RUN or (count <= BLOCK_ROWS and values.size <= _RUN_VALUES):
            return self._score_run(Rows.of(values))

        threads = threads or cpu_count()
        run = _run_length(values, threads)
        # One row shows the result's layout, so that each thread can write its own part.
        layout = vars(self._score_run(Rows.of(values, slice(1)))).values()
        whole = [np.empty((*array.shape[:-1], count), array.dtype) for array in layout]

        def fill(first: int) -> None:
            scores = self._score_run(Rows.of(values, slice(first, first + run)))
            for array, part in zip(whole, vars(scores).values(), strict=True):
                array[..., first : first + run] = part

        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(fill, range(0, count, run)))
        return Scores(*whole)

    def opinions(self, values: Any) -> Opinions:
        """The members' probabilities for raw rows, before they are combined."""
        return self._opinions(Rows.of(values))

    def _opinions(self, rows: Rows) -> Opinions:
        opinions = self.panel.opinions(normalise(self.normalisers, rows))
        temper(opinions.outputs, self.sharpness)
        return opinions

    def _score_run(self, rows: Rows) -> Scores:
        placed, regimes, guard = self.coverage.place(rows)
        opinions = self._opinions(placed)
        numbers: set[int] = set(regimes.tolist()) or {0}
        if len(numbers) == 1:
            return self.regimes[numbers.pop()].judge(self.combination, opinions, guard)
        places = {number: np.flatnonzero(regimes == number) for number in numbers}
        parts = [
            self.regimes[number].judge(self.combination, opinions.take(own), guard[own])
            for number, own in places.items()
        ]
        return Scores.join(parts).take(np.argsort(np.concatenate(list(places.values()))))


def _run_length(values: Any, threads: int) -> int:
    """A share for each thread, in whole blocks, but short enough to stay in the cache."""
    count, width = values.shape
    # Some normalisations make sparse rows dense, so their width counts a little too.
    fitting = _RUN_VALUES // max(values.size // count, width // 8, 1)
    step = BLOCK_ROWS if fitting >= BLOCK_ROWS else _LEAST_RUN
    return int(step * max(1, min(-(-count // (step * threads)), min(fitting, _MOST_RUN) // step)))


LIKELY = 0.5
_UNLIKE_TRAINING, _LIKE_UNLABELLED = int(Guard.UNLIKE_TRAINING), int(Guard.LIKE_UNLABELLED)


@kernel
def withhold(
    guard: Indices,
    levels: Matrix,
    predicted: Indices,
    confidence: Vector,
    distances: Matrix,
    limits: Vector,
    background: Vector,
    background_limit: float,
) -> tuple[Ints, Floats]:
    """Guard rows that are far from their class, or too like the unlabelled; zero the levels.

    Doubtful rows lie further out as a matter of course, so `limits` holds one distance for a
    confidence under `LIKELY` and one for the rest. Only the rest are held against the background.
    """
    guard, levels = guard.copy(), levels.copy()
    for row in range(len(guard)):
        likely = confidence[row] >= LIKELY
        if not guard[row] and distances[predicted[row], row] > limits[int(likely)]:
            guard[row] = _UNLIKE_TRAINING
        if not guard[row] and likely and background[row] > background_limit:
            guard[row] = _LIKE_UNLABELLED
        if guard[row]:
            levels[:, row] = 0.0
    return guard, levels
