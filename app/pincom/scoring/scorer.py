"""The one scorer behind the estimator, the command line and the service."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from joblib import cpu_count

from pincom.arrays import Ints
from pincom.errors import InputError
from pincom.scoring.combination import Combination
from pincom.scoring.coverage import Coverage
from pincom.scoring.kernels.foreign import Foreign
from pincom.scoring.normalise import Normaliser, normalise
from pincom.scoring.outlook import Outlook
from pincom.scoring.panel import BLOCK_ROWS, Opinions, Panel, temper
from pincom.scoring.regime import Regime
from pincom.scoring.rows import Rows
from pincom.scoring.scores import Scores
from pincom.scoring.value_profile import ValueProfile
from pincom.threads import in_threads

# Threads take runs of rows, as each hand-over of the GIL costs about a row's time.
_LEAST_RUN, _MOST_RUN, _RUN_VALUES = 16, 8 * BLOCK_ROWS, 1_000_000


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

        in_threads(fill, range(0, count, run), threads)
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
        if numbers == {0}:
            return self.regimes[0].judge(self.combination, opinions, guard)
        places = {number: np.flatnonzero(regimes == number) for number in numbers}
        parts = [
            self.regimes[number].judge(self.combination, opinions.take(own), guard[own])
            for number, own in places.items()
        ]
        scores = Scores.join(parts).take(np.argsort(np.concatenate(list(places.values()))))
        # Hidden values can look better than whole rows by luck, which is no evidence for more.
        stated = self.regimes[0].levels(np.ones(len(rows)), scores.predicted)
        return replace(scores, levels=np.minimum(scores.levels, stated))


def _run_length(values: Any, threads: int) -> int:
    """A share for each thread, in whole blocks, but short enough to stay in the cache."""
    count, width = values.shape
    # Some normalisations make sparse rows dense, so their width counts a little too.
    fitting = _RUN_VALUES // max(values.size // count, width // 8, 1)
    step = BLOCK_ROWS if fitting >= BLOCK_ROWS else _LEAST_RUN
    return int(step * max(1, min(-(-count // (step * threads)), min(fitting, _MOST_RUN) // step)))
