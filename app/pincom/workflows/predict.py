"""Predict: read, align, score, accept, write. Every interface comes through here."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from pincom.acceptance.batch_summary import BatchTotals
from pincom.acceptance.calls import accept
from pincom.adaptation.adapted_model import AdaptedModel
from pincom.adaptation.batch_checks import MissingValues, ScaleCheck, align_cohort
from pincom.adaptation.difference import LEAST_FEATURES, LEAST_ROWS, LEAST_SHARED_GENES
from pincom.adaptation.reference import Reference
from pincom.adaptation.study import Prepared
from pincom.datasets.features import FeatureFinder
from pincom.datasets.files import InputFiles
from pincom.datasets.layout import CallTable
from pincom.datasets.matrix import Source
from pincom.datasets.query import (
    Query,
    QueryBlock,
    array_query,
    file_query,
    open_query,
    samples_query,
)
from pincom.datasets.samples import Samples
from pincom.datasets.writers import write_calls
from pincom.model.scorer import Scorer
from pincom.model.scores import Scores
from pincom.progress import Progress, silent
from pincom.schemas.method import CallOptions
from pincom.schemas.options import BatchOptions, FeatureRecipe, PredictOptions
from pincom.schemas.predictions import BatchSummary

if TYPE_CHECKING:
    from pincom.artifacts.artifact import Artifact

# Gives the scores of each block of values, in order. It may read ahead, as a cluster does.
type ScoreBlocks = Callable[[Scorer, Iterable[Any]], Iterable[Scores]]

_ALIGNED = (
    "The batch was aligned to the training data. Each result depends on the other rows of the "
    "batch, and the precision is not promised: it can hold only if the batch has about the class "
    "mix of the training data."
)
_NO_DIFFERENCE = "The batch does not differ from the training data, so nothing was aligned."


class Predictor:
    """Reads new rows for one model. It remembers how names matched, and is thread-safe.

    `reference` gives the training rows that a study is adapted to, and is called only for that.
    """

    def __init__(
        self,
        scorer: Scorer,
        recipe: FeatureRecipe | None = None,
        reference: Callable[[], Reference] | None = None,
    ) -> None:
        self.scorer, self.reference = scorer, reference
        self.finder = FeatureFinder(scorer, recipe or FeatureRecipe())

    @classmethod
    def load(cls, artifact: Artifact) -> Predictor:
        scorer = artifact.scorer()

        @cache
        def reference() -> Reference:
            dataset, place = artifact.dataset(), {name: k for k, name in enumerate(scorer.classes)}
            return Reference.of(
                dataset.values, np.array([place.get(label, -1) for label in dataset.labels])
            )

        return cls(scorer, artifact.recipe(), reference)

    def of_file(
        self, files: InputFiles, options: BatchOptions, source: Source | None = None
    ) -> Prediction:
        """Of `files.table`, or of a `source` that was opened from it."""
        source = source or open_query(self.finder, files, options)
        return self._of(file_query(self.finder, source, files, options), options)

    def of_samples(self, samples: Samples, options: PredictOptions) -> Prediction:
        return self._of(samples_query(self.finder, samples), options)

    def of_array(self, values: Any, options: PredictOptions) -> Prediction:
        return self._of(array_query(values), options)

    def _of(self, query: Query, options: PredictOptions) -> Prediction:
        scorer, is_study, adapted = self.scorer, False, None
        if options.align_cohort and self.reference and can_adapt(scorer):
            with query.naming_errors():
                sample, count = query.sample()
                shared = int(np.count_nonzero(~np.isnan(sample).all(axis=0)))
                if is_study := count >= LEAST_ROWS and shared >= LEAST_SHARED_GENES:
                    adapted = AdaptedModel.of(scorer, self.reference(), sample)
        if query.too_few_features and not adapted:
            with query.naming_errors():
                raise query.too_few_features
        return Prediction(scorer, query, options, is_study, adapted)


def can_adapt(scorer: Scorer) -> bool:
    """Adaptation compares rows across many features, which must be on one scale."""
    return len(scorer.features) >= LEAST_FEATURES and len(scorer.blocks) <= 1


class Prediction:
    """One batch on its way through a model, block by block and in constant memory.

    A fault late in a file is raised late, so show nothing before `tables` has ended. `is_study`
    says that the batch was compared with the training rows, and `adapted` that it differed.
    """

    def __init__(
        self,
        scorer: Scorer,
        query: Query,
        options: PredictOptions,
        is_study: bool,
        adapted: AdaptedModel | None,
    ) -> None:
        self.scorer, self.query, self.options = scorer, query, options
        self._is_study, self._adapted = is_study, adapted
        self._by_quantiles = options.align_cohort and not is_study
        self.totals = self.totals_for(options)
        self._missing = MissingValues(scorer)
        self._waiting: deque[tuple[QueryBlock, Prepared | None]] = deque()

    def totals_for(self, options: CallOptions) -> BatchTotals:
        return BatchTotals(self.scorer, options, adapted=self._adapted is not None)

    def tables(
        self, score_blocks: ScoreBlocks | None = None, progress: Progress = silent
    ) -> Iterator[CallTable]:
        """The calls on every row, whatever `accepted_only` will leave of them."""
        values, done = self.checked_values(), 0
        for scores in (score_blocks or _score_here)(self.scorer, values):
            table = self.accept(scores)
            done += len(table.ids)
            progress("Predicting", done, round(done / max(table.block.share_read, 1e-9)))
            yield table

    def checked_values(self) -> Iterator[Any]:
        """What to score of each block. Its scores go to `accept`, in the same order."""
        scorer, options = self.scorer, self.options
        scale = ScaleCheck(scorer.profile, any_depth=scorer.normalisation == "cpm")
        # Ranks are the same on every scale.
        any_scale = options.allow_other_scale or scorer.normalisation == "rank" or self._is_study
        with self.query.naming_errors():
            for block in [self.query.whole()] if self._by_quantiles else self.query.blocks():
                self._missing.add(block.values)
                if self._adapted:
                    for part in block.split():
                        prepared = self._adapted.adaptation.prepare(part.values)
                        self._waiting.append((part, prepared))
                        yield prepared.values
                    continue
                self._waiting.append((block, None))
                if self._by_quantiles:
                    yield align_cohort(scorer.profile, block.values)
                    continue
                if not any_scale:
                    scale.add(block.values)
                yield block.values

    def accept(self, scores: Scores) -> CallTable:
        """Make the calls on the next block, and count them."""
        block, prepared = self._waiting.popleft()
        if self._adapted and prepared:
            scores = self._adapted.revise(prepared, scores)
        calls = accept(scores, self.options, self.scorer.expectations.by_max_pin)
        self.totals.add(calls)
        self._missing.add_unscored(block.ids, scores)
        return CallTable(self.scorer, block, calls, self.options)

    def summary(self) -> BatchSummary:
        return self.totals.summary()

    def input_warnings(self) -> list[str]:
        """What was repaired and what was missing, whatever the precision."""
        aligned = []
        if self._adapted:
            aligned = self._adapted.notes()
        elif self.options.align_cohort:
            aligned = [_NO_DIFFERENCE if self._is_study else _ALIGNED]
        return self.query.notes() + aligned + self._missing.warnings()

    def warnings(self) -> list[str]:
        return self.input_warnings() + self.totals.warnings()


def predict_file(
    predictor: Predictor,
    files: InputFiles,
    options: BatchOptions,
    destination: Path,
    progress: Progress = silent,
    score_blocks: ScoreBlocks | None = None,
    observe: Callable[[CallTable], None] = lambda _: None,
) -> Prediction:
    """Write the calls on `files.table` to `destination`; `observe` sees every row's.

    A refusal leaves part of a file, so give a path from `outputs.writing` or the store.
    """
    prediction = predictor.of_file(files, options)

    def blocks() -> Iterator[Any]:
        for table in prediction.tables(score_blocks, progress):
            observe(table)
            yield table.asked_for().columns()

    write_calls(blocks(), destination, files, options)
    return prediction


def _score_here(scorer: Scorer, blocks: Iterable[Any]) -> Iterable[Scores]:
    return map(scorer.score, blocks)
