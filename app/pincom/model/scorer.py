"""A trained model: the one scorer behind every interface."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from joblib import cpu_count

from pincom.arrays import Floats, Ints, chunks
from pincom.errors import InputError
from pincom.model.combination import Combination
from pincom.model.confidence import class_logistic
from pincom.model.coverage import Coverage
from pincom.model.curves import RecallPrecision
from pincom.model.fitted_members import BLOCK_ROWS, FittedMembers, apply_temperatures
from pincom.model.kernels.foreign import Foreign
from pincom.model.missingness_calibration import MissingnessCalibration
from pincom.model.normalise import Normaliser, normalise
from pincom.model.rows import Rows
from pincom.model.scores import MemberOutputs, Scores
from pincom.model.value_profile import ValueProfile
from pincom.parallel import in_threads

# Threads take runs of rows, as each hand-over of the GIL costs about a row's time.
_LEAST_RUN, _MOST_RUN, _RUN_VALUES = 16, 8 * BLOCK_ROWS, 1_000_000


@dataclass(frozen=True)
class Expectations:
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
    fitted: FittedMembers
    inverse_temperatures: tuple[float | None, ...]
    combination: Combination
    calibrations: tuple[MissingnessCalibration, ...]  # by missingness; see `Coverage`
    expectations: Expectations

    @property
    def normalisation(self) -> str:
        """The method applied to every column; "none" also where blocks differ in theirs."""
        methods = {normaliser.method for normaliser in self.normalisers}
        everywhere = len(self.normalisers) == max(len(self.blocks), 1)
        return methods.pop() if everywhere and len(methods) == 1 else "none"

    @property
    def estimators(self) -> dict[str, Any]:
        """The user's own estimators among the members, by name; None until they are attached."""
        named = zip(self.member_names, self.fitted.members, strict=True)
        return {
            name: one.kernel.estimator for name, one in named if isinstance(one.kernel, Foreign)
        }

    def with_estimators(self, estimators: Mapping[str, Any]) -> Self:
        """Attach the fitted scikit-learn estimators of the foreign members."""
        members = tuple(
            replace(member, kernel=replace(member.kernel, estimator=estimators[name]))
            if isinstance(member.kernel, Foreign)
            else member
            for name, member in zip(self.member_names, self.fitted.members, strict=True)
        )
        return replace(self, fitted=replace(self.fitted, members=members))

    def score(self, values: Any, threads: int | None = None) -> Scores:
        """Score raw rows of shape (n, features), where NaN is missing; by default on all cores.

        `values` is an array or a sparse matrix, and the same rows score alike as either.
        """
        check_width(values, self.features)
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

        in_threads(fill, range(0, count, run), threads)
        return Scores(*whole)

    def member_probabilities(self, values: Any) -> Floats:
        """Of shape (members, classes, rows), for raw rows."""
        runs = chunks(np.arange(values.shape[0]), values.shape[1])
        return MemberOutputs.join([self._outputs(Rows.of(values[run])) for run in runs]).by_class

    def stated_levels(self, predicted: Ints) -> Floats:
        """The highest levels that the model states for calls of these classes."""
        return self.calibrations[0].levels(np.ones(len(predicted)), predicted)

    def _outputs(self, rows: Rows) -> MemberOutputs:
        outputs = self.fitted.outputs(normalise(self.normalisers, rows))
        apply_temperatures(outputs, self.inverse_temperatures)
        return outputs

    def _score_run(self, rows: Rows) -> Scores:
        rows, missingness, guard = self.coverage.place(rows)
        outputs, complete = self._outputs(rows), self.calibrations[0]
        if not missingness.any():
            return complete.scores(self.combination, outputs, guard)

        def score_case(case: int, own: Ints) -> Scores:
            return self.calibrations[case].scores(self.combination, outputs.take(own), guard[own])

        scores = Scores.by_part(missingness, score_case)
        # Hidden values can look better than whole rows by luck, which is no evidence for more.
        stated = self.stated_levels(scores.predicted)
        return replace(scores, levels=np.minimum(scores.levels, stated))


def check_width(values: Any, features: tuple[str, ...]) -> None:
    if values.ndim != 2 or values.shape[1] != len(features):
        raise InputError(
            f"The model takes rows of {len(features)} values, and got an array of shape "
            f"{values.shape}. Send one value for each feature, in the model's order.",
            "wrong_width",
        )


def _run_length(values: Any, threads: int) -> int:
    """A share for each thread, in whole blocks, but short enough to stay in the cache."""
    count, width = values.shape
    # Some normalisations make sparse rows dense, so their width counts a little too.
    fitting = _RUN_VALUES // max(values.size // count, width // 8, 1)
    step = BLOCK_ROWS if fitting >= BLOCK_ROWS else _LEAST_RUN
    return int(step * max(1, min(-(-count // (step * threads)), min(fitting, _MOST_RUN) // step)))
