"""A model as adapted to the studies of one batch: its scores for their rows, and what was done."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from pincom.adaptation.difference import differs
from pincom.adaptation.reference import Reference
from pincom.adaptation.scale import spaced
from pincom.adaptation.study import Adaptation, Prepared, adapt
from pincom.arrays import Floats, Ints, dense
from pincom.model.align import list_some
from pincom.model.scorer import Scorer
from pincom.model.scores import Guard, Scores
from pincom.schemas.predictions import SetAside, StudySummary

_PROBED_ROWS = 16
_SCALES = {
    "counts": "counts",
    "unlogged": "unlogged values",
    "signed": "unlogged values with the background taken off",
    "logarithms": "logarithms",
    "centred": "centred values",
}


def learn_adaptation(scorer: Scorer, reference: Reference, sample: Floats) -> Adaptation | None:
    """From a sample of a study's raw rows. None if it does not differ from training."""
    guard = scorer.score(sample[spaced(sample.shape[0], _PROBED_ROWS)]).guard
    lacking = bool(np.mean(guard == Guard.TOO_MANY_MISSING) > 0.5)
    difference = differs(reference, sample, lacking)
    return adapt(reference, sample, difference, scorer.score) if difference else None


@dataclass
class Study:
    """One study of a batch, which counts its rows as they pass.

    Without an `adaptation` each row is scored by itself. `stored` says that the version's own is
    used, and `groups` are the values of the batch's column that the study consists of.
    """

    adaptation: Adaptation | None
    stored: bool = False
    groups: Sequence[str] = ()
    rows: int = 0
    set_aside: dict[int, int] = field(default_factory=dict)


type Pending = list[tuple[Ints, Prepared | None]]
"""By study: the places of its rows in a block, and what `revise` needs of them."""


class AdaptedModel:
    """`study_of` gives a group's place among `studies`, which is the first for any other."""

    def __init__(
        self, scorer: Scorer, studies: Sequence[Study], study_of: Mapping[str, int] | None = None
    ) -> None:
        self._scorer, self.studies, self._study_of = scorer, studies, study_of or {}

    def prepare(self, values: Any, groups: Sequence[str] | None) -> tuple[Any, Pending]:
        """The rows as the members should see them."""
        if len(self.studies) == 1 and (only := self.studies[0].adaptation):
            prepared = only.prepare(values)
            return prepared.values, [(np.arange(values.shape[0]), prepared)]
        numbers = np.array([self._study_of.get(name, 0) for name in groups or ()])
        values = dense(values).astype(float)
        pending: Pending = []
        for number, study in enumerate(self.studies):
            rows = np.flatnonzero(numbers == number)
            own = study.adaptation.prepare(values[rows]) if study.adaptation else None
            if own is not None:
                values[rows] = own.values
            pending.append((rows, own))
        return values, pending

    def revise(self, pending: Pending, scores: Scores) -> Scores:
        """Give the members' scores of prepared rows the confidence and levels of their study."""
        parts = [
            self._revised(study, prepared, scores.take(rows))
            for study, (rows, prepared) in zip(self.studies, pending, strict=True)
            if len(rows)
        ]
        if len(parts) == 1:
            return parts[0]
        return Scores.join(parts).take(np.argsort(np.concatenate([rows for rows, _ in pending])))

    def _revised(self, study: Study, rows: Prepared | None, scores: Scores) -> Scores:
        study.rows += len(scores.predicted)
        if study.adaptation is None or rows is None:
            return scores
        calls, guard = study.adaptation.judge(rows, scores), scores.guard
        if study.adaptation.correction is not None:
            # The limits of distance and background were set on rows that needed no correction.
            guard = np.where(scores.unscored, guard, rows.unlike * Guard.UNLIKE_TRAINING)
        aside = (calls.group >= 0) & ~scores.unscored
        guard = np.where(aside, Guard.UNTRAINED_CLASS, guard)
        for group, count in enumerate(np.bincount(calls.group[aside]).tolist()):
            study.set_aside[group] = study.set_aside.get(group, 0) + count
        # Another study is no evidence that the model can do more than it did on its own.
        levels = np.minimum(calls.levels, self._scorer.stated_levels(scores.predicted))
        return replace(
            scores,
            confidence=calls.confidence,
            levels=np.where(guard == Guard.NONE, levels, 0.0),
            probabilities=calls.probabilities,
            guard=guard.astype(scores.guard.dtype),
        )

    def summaries(self) -> list[StudySummary]:
        """Of the adapted studies, once all rows have passed."""
        return [self._summary(one, one.adaptation) for one in self.studies if one.adaptation]

    def _summary(self, study: Study, adaptation: Adaptation) -> StudySummary:
        found, classes, features = (
            adaptation.description,
            self._scorer.classes,
            self._scorer.features,
        )
        summary = StudySummary(
            groups=list(study.groups),
            rows=study.rows,
            stored=study.stored,
            corrected=adaptation.correction is not None,
            scale=found.scale,
            training_scale=found.training_scale,
            shared_features=found.shared_genes,
            used_features=found.used_genes,
            shift=round(found.shift, 4),
            set_aside=[
                SetAside(
                    rows=study.set_aside[number],
                    nearest_class=classes[group.nearest_class],
                    markers=[features[at] for at in group.markers],
                )
                for number, group in enumerate(found.groups)
                if study.set_aside.get(number)
            ],
        )
        summary.description = _sentences(summary, len(features))
        if found.too_little_shared:
            summary.description.append(
                "No call is accepted, as the shared features do not tell the classes apart even "
                "in the training data. Measure more of the model's features."
            )
        elif found.unrecognised:
            summary.description.append(
                "No call is accepted, as hardly any row resembles a trained class. Check that "
                "this is the right model, and that the features are named rightly."
            )
        return summary


def _sentences(study: StudySummary, features: int) -> list[str]:
    rows = f"The {study.rows:,} rows of {list_some(study.groups)}" if study.groups else "The rows"
    if study.stored:
        done = f"{rows} were adapted as the cohort that this model keeps."
    elif study.corrected:
        done = (
            f"{rows} were adapted as another study, so each result depends on the other rows "
            "(see --rows-alone)."
        )
    else:
        done = f"{rows} needed no correction, and calls were accepted by their own class mix."
    if study.corrected:
        done += (
            f" The study holds {_SCALES[study.scale]}, and the training data "
            f"{_SCALES[study.training_scale]}. It has {study.shared_features:,} of the model's "
            f"{features:,} features, of which {study.used_features:,} were used. A shift of "
            f"{study.shift:.2g} standard deviations a feature was corrected."
        )
    return [done] + [
        f"A group of {group.rows:,} row(s) belongs to no trained class, and was set aside. It is "
        f"nearest to {group.nearest_class!r}, and has more of "
        f"{list_some(group.markers, len(group.markers))}."
        for group in study.set_aside
    ]
