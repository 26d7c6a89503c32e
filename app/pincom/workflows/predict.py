"""Predict: read, align, score, accept, write. Every interface comes through here."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from pincom.acceptance.batch_summary import BatchTotals
from pincom.acceptance.calls import accept
from pincom.adaptation.adapted_model import AdaptedModel, Pending, Study, learn_adaptation
from pincom.adaptation.batch_checks import MissingValues, ScaleCheck, align_cohort, unit_notes
from pincom.adaptation.cohort import Cohort
from pincom.adaptation.difference import LEAST_ROWS, LEAST_SHARED_GENES, can_adapt
from pincom.adaptation.reference import Reference
from pincom.adaptation.several_studies import find_studies
from pincom.arrays import Floats, in_runs
from pincom.datasets.features import FeatureFinder
from pincom.datasets.files import InputFiles
from pincom.datasets.layout import BestClassTable, CallTable, PairTable
from pincom.datasets.matrix import Source
from pincom.datasets.query import (
    Query,
    QueryBlock,
    array_query,
    file_query,
    open_query,
    samples_query,
)
from pincom.datasets.query_sample import QuerySample, sample_blocks, sample_query
from pincom.datasets.samples import Samples
from pincom.datasets.writers import write_calls
from pincom.errors import InputError, LimitError
from pincom.model.pairs.confidence import LEAST_CONFIDENCE
from pincom.model.pairs.scorer import PairScorer
from pincom.model.scorer import Scorer
from pincom.model.scores import Scores
from pincom.model.value_profile import ValueProfile
from pincom.progress import Progress, silent
from pincom.schemas.method import CallOptions
from pincom.schemas.options import BatchOptions, FeatureRecipe, PredictOptions
from pincom.schemas.pairs import MOST_ANSWERED_PAIRS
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
    `cohort` is the model's stored adaptation.
    """

    def __init__(
        self,
        scorer: Scorer,
        recipe: FeatureRecipe | None = None,
        reference: Callable[[], Reference | None] = lambda: None,
        cohort: Cohort | None = None,
    ) -> None:
        self.scorer, self.reference, self.cohort = scorer, reference, cohort
        self.finder = FeatureFinder(scorer, recipe or FeatureRecipe())

    @classmethod
    def load(cls, artifact: Artifact, with_cohort: bool = True) -> Predictor:
        if artifact.holds_pairs:
            return PairPredictor(artifact.pair_scorer(), artifact.recipe())
        cohort = artifact.cohort() if with_cohort else None
        return cls(artifact.scorer(), artifact.recipe(), cache(artifact.reference), cohort)

    def of_file(
        self, files: InputFiles, options: BatchOptions, source: Source | None = None
    ) -> Prediction:
        """Of `files.table`, or of a `source` that was opened from it."""
        source = source or open_query(self.finder, files, options)
        return self._of(file_query(self.finder, source, files, options), options)

    def of_samples(self, samples: Samples, options: PredictOptions) -> Prediction:
        return self._of(samples_query(self.finder, samples), options, len(samples.ids))

    def of_array(
        self, values: Any, options: PredictOptions, groups: list[str] | None = None
    ) -> Prediction:
        return self._of(array_query(values, groups), options, values.shape[0])

    def may_be_study(self, options: PredictOptions, rows: int = LEAST_ROWS) -> bool:
        """Whether so many rows are compared with the training rows before they are scored."""
        return rows >= LEAST_ROWS and not options.rows_alone and can_adapt(self.scorer)

    def _of(self, query: Query, options: PredictOptions, rows: int = LEAST_ROWS) -> Prediction:
        scorer, cohort, sample = self.scorer, self.cohort, None
        if options.every_class:
            raise InputError(
                "--every-class needs a model with many classes a row, and this one has one. Ask "
                "for --runners-up, or train from gene sets or with --label-separator.",
                "bad_option",
            )
        with query.naming_errors():
            if self.may_be_study(options, rows):
                query, sample = sample_query(query, LEAST_ROWS)
            if sample and sample.shared_features >= LEAST_SHARED_GENES:
                adapted = self._adapted_to(query, sample)
                if adapted or not query.too_few_features:
                    return Prediction(scorer, query, options, adapted, None, sample.values)
            elif cohort and (
                not query.too_few_features or cohort.suffices(next(query.blocks()).values)
            ):
                adapted = AdaptedModel(scorer, [Study(cohort.adaptation, stored=True)])
                return Prediction(scorer, query, options, adapted, cohort.profile)
            if query.too_few_features:
                raise query.too_few_features
        return Prediction(scorer, query, options, None, scorer.profile)

    def _adapted_to(self, query: Query, sample: QuerySample) -> AdaptedModel | None:
        """None where every row is scored by itself."""
        if (reference := self.reference()) is None:
            return None
        study_of = find_studies(reference, sample.values, sample.groups, sample.sizes)
        studies = []
        for number in range(max(study_of.values(), default=0) + 1):
            groups = {name for name in sample.sizes if study_of.get(name, 0) == number}
            own = sample_blocks(query.blocks(), groups.__contains__) if study_of else sample
            stored = self.cohort and self.cohort.for_batch(own.values, self.scorer.score)
            adaptation = stored or learn_adaptation(self.scorer, reference, own.values)
            studies.append(Study(adaptation, bool(stored), sorted(groups) if study_of else ()))
        differing = any(study.adaptation for study in studies)
        return AdaptedModel(self.scorer, studies, study_of) if differing else None


class Prediction:
    """One batch on its way through a model, block by block and in constant memory.

    A fault late in a file is raised late, so show nothing before `tables` has ended. A batch that
    was taken as a study has its `sample`. Any other has the `profile` whose scale it must be on.
    """

    def __init__(
        self,
        scorer: Scorer,
        query: Query,
        options: PredictOptions,
        adapted: AdaptedModel | None,
        profile: ValueProfile | None,
        sample: Floats | None = None,
    ) -> None:
        self.scorer, self.query, self.options = scorer, query, options
        self.adapted, self._profile, self.sample = adapted, profile, sample
        self._by_quantiles = options.align_cohort and sample is None and adapted is None
        self.totals = self.totals_for(options)
        self._missing, self._scale = MissingValues(scorer), self._scale_check()
        self._waiting: deque[tuple[QueryBlock, Pending]] = deque()

    def totals_for(self, options: CallOptions) -> BatchTotals:
        return BatchTotals(self.scorer, options, adapted=self.adapted is not None)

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
        with self.query.naming_errors():
            for block in [self.query.whole()] if self._by_quantiles else self.query.blocks():
                self._missing.add(block.values)
                if self._scale:
                    self._scale.add(block.values)
                if self.adapted:
                    for part in block.split():
                        values, pending = self.adapted.prepare(part.values, part.groups)
                        self._waiting.append((part, pending))
                        yield values
                    continue
                self._waiting.append((block, []))
                aligned = self._by_quantiles
                yield align_cohort(self.scorer.profile, block.values) if aligned else block.values

    def _scale_check(self) -> ScaleCheck | None:
        method = self.scorer.normalisation
        # Ranks are the same on every scale.
        ranked = method == "rank" and not self.adapted
        if self.options.allow_other_scale or self._by_quantiles or ranked or not self._profile:
            return None
        if self.adapted:  # A correction divides counts by their sum, and each row by its spread.
            return ScaleCheck(self._profile, any_depth=self._profile.counts, any_base=True)
        return ScaleCheck(self._profile, method == "cpm", any_base=method in ("zscore", "unit"))

    def accept(self, scores: Scores) -> CallTable:
        """Make the calls on the next block, and count them."""
        block, pending = self._waiting.popleft()
        if self.adapted:
            scores = self.adapted.revise(pending, scores)
        calls = accept(scores, self.options, self.scorer.expectations.by_max_pin)
        self.totals.add(calls)
        self._missing.add_unscored(block.ids, scores)
        return CallTable(self.scorer, block, calls, self.options)

    def summary(self) -> BatchSummary:
        summary = self.totals.summary()
        if self.adapted:
            summary.studies = self.adapted.summaries()
        return summary

    def study_notes(self) -> list[str]:
        """What was done to the batch as a whole."""
        if self.adapted:
            return [line for study in self.adapted.summaries() for line in study.description]
        if self.options.align_cohort:
            return [_ALIGNED if self._by_quantiles else _NO_DIFFERENCE]
        return []

    def input_warnings(self) -> list[str]:
        """What was repaired and what was missing, whatever the precision."""
        unit = self._scale.warnings() if self._scale else []
        if self.adapted and self.sample is not None and len(self.adapted.studies) == 1:
            unit = unit_notes(self.scorer.profile, self.sample)
        return self.query.notes() + self.study_notes() + unit + self._missing.warnings()

    def warnings(self) -> list[str]:
        return self.input_warnings() + self.totals.warnings()


class PairPredictor(Predictor):
    """For a model of (row, class) pairs, which takes no batch as a study."""

    def __init__(self, scorer: PairScorer, recipe: FeatureRecipe | None = None) -> None:
        # Reading and aligning use only what the two kinds of scorer share.
        super().__init__(cast(Scorer, scorer), recipe)
        self.pair_scorer = scorer

    def of_samples(self, samples: Samples, options: PredictOptions) -> Prediction:
        if (pairs := len(samples.ids) * len(self.scorer.classes)) > MOST_ANSWERED_PAIRS:
            raise LimitError(
                f"These rows make {pairs:,} pairs with the model's classes, and the limit of one "
                f"request is {MOST_ANSWERED_PAIRS:,}. Send fewer, or upload a file as a batch."
            )
        return super().of_samples(samples, options)

    def may_be_study(self, options: PredictOptions, rows: int = LEAST_ROWS) -> bool:
        return False

    def _of(self, query: Query, options: PredictOptions, rows: int = LEAST_ROWS) -> Prediction:
        if options.align_cohort:
            raise InputError(
                "A model with many classes a row is not aligned to a cohort: its features are the "
                "very experiments that it was trained on. Leave out --align-cohort.",
                "bad_option",
            )
        with query.naming_errors():
            if query.too_few_features:
                raise query.too_few_features
        return PairPrediction(self.pair_scorer, query, options)


class PairPrediction(Prediction):
    """Rows are scored with their ids, by which the model knows its training rows and sources."""

    def __init__(
        self, scorer: PairScorer, query: Query, options: PredictOptions, threads: int | None = None
    ) -> None:
        super().__init__(cast(Scorer, scorer), query, options, None, scorer.profile)
        self._pair_scorer, self._threads = scorer, threads
        self._held_out, self._expected_pairs = 0, 0.0

    def tables(
        self, score_blocks: ScoreBlocks | None = None, progress: Progress = silent
    ) -> Iterator[CallTable]:
        """Scored here, whatever `score_blocks` is: the model is larger than most batches."""
        done, height = 0, max(1, MOST_ANSWERED_PAIRS // len(self.scorer.classes))
        for _ in self.checked_values():
            block, _ = self._waiting.popleft()
            count = len(block.ids)
            total = round((done + count) / max(block.share_read, 1e-9))
            # Rows that came without ids were numbered, and a number may be some gene's id.
            named = list(block.ids) != [str(done + at) for at in range(1, count + 1)]
            for run in in_runs(np.arange(count), height):
                table = self._table(block.take(run), named)
                done += len(table.ids)
                progress("Predicting", done, total)
                yield table

    def _table(self, block: QueryBlock, named: bool) -> BestClassTable:
        scorer, options = self._pair_scorer, self.options
        ids = block.ids if named else ()
        scores = scorer.score(block.values, self._threads, ids, block.mapped_ids or ids)
        wanted = scores.probabilities.T >= LEAST_CONFIDENCE
        wanted |= options.every_class or options.uses_cutoff
        rows, classes = np.nonzero(wanted)
        pairs = PairTable.of(scorer, block, scores, (rows, classes), options)
        calls = accept(scores, options, scorer.expectations.by_max_pin)
        self.totals.add(pairs.calls if options.every_class else calls)
        self._missing.add_unscored(block.ids, scores)
        self._held_out += int(scores.held_out.sum())
        self._expected_pairs += float(scores.probabilities.sum(dtype=np.float64))
        return BestClassTable(scorer, block, calls, options, pairs)

    def summary(self) -> BatchSummary:
        summary = self.totals.summary()
        if self.options.every_class and self._expected_pairs:
            summary.estimated_recall = summary.estimated_correct / self._expected_pairs
        return summary

    def study_notes(self) -> list[str]:
        if not self._held_out:
            return []
        return [
            f"{self._held_out:,} row(s) were in training. They have the scores that their training "
            "values got from models that never saw their classes."
        ]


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
