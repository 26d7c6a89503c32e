"""Predict: read, align, score, accept, write. Every interface comes through here."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pincom.acceptance.batch_summary import BatchTotals
from pincom.acceptance.calls import accept
from pincom.adaptation.batch_checks import MissingValues, ScaleCheck, align_cohort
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


class Predictor:
    """Reads new rows for one model. It remembers how names matched, and is thread-safe."""

    def __init__(self, scorer: Scorer, recipe: FeatureRecipe | None = None) -> None:
        self.scorer = scorer
        self.finder = FeatureFinder(scorer, recipe or FeatureRecipe())

    @classmethod
    def load(cls, artifact: Artifact) -> Predictor:
        return cls(artifact.scorer(), artifact.recipe())

    def of_file(
        self, files: InputFiles, options: BatchOptions, source: Source | None = None
    ) -> Prediction:
        """Of `files.table`, or of a `source` that was opened from it."""
        source = source or open_query(self.finder, files, options)
        return Prediction(self.scorer, file_query(self.finder, source, files, options), options)

    def of_samples(self, samples: Samples, options: PredictOptions) -> Prediction:
        return Prediction(self.scorer, samples_query(self.finder, samples), options)

    def of_array(self, values: Any, options: PredictOptions) -> Prediction:
        return Prediction(self.scorer, array_query(values), options)


class Prediction:
    """One batch on its way through a model, block by block and in constant memory.

    A fault late in a file is raised late, so show nothing before `tables` has ended.
    """

    def __init__(self, scorer: Scorer, query: Query, options: PredictOptions) -> None:
        self.scorer, self.query, self.options = scorer, query, options
        self.totals = BatchTotals(scorer, options)
        self._missing = MissingValues(scorer)
        self._unscored_blocks: deque[QueryBlock] = deque()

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
        any_scale = options.allow_other_scale or scorer.normalisation == "rank"
        with self.query.naming_errors():
            for block in [self.query.whole()] if options.align_cohort else self.query.blocks():
                self._unscored_blocks.append(block)
                self._missing.add(block.values)
                if options.align_cohort:
                    yield align_cohort(scorer.profile, block.values)
                    continue
                if not any_scale:
                    scale.add(block.values)
                yield block.values

    def accept(self, scores: Scores) -> CallTable:
        """Make the calls on the next block, and count them."""
        block = self._unscored_blocks.popleft()
        calls = accept(scores, self.options, self.scorer.expectations.by_max_pin)
        self.totals.add(calls)
        self._missing.add_unscored(block.ids, scores)
        return CallTable(self.scorer, block, calls, self.options)

    def summary(self) -> BatchSummary:
        return self.totals.summary()

    def input_warnings(self) -> list[str]:
        """What was repaired and what was missing, whatever the precision."""
        aligned = [_ALIGNED] if self.options.align_cohort else []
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
