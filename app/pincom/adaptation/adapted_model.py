"""A model as adapted to one study: its scores for that study's rows, and what was done."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from pincom.adaptation.difference import differs
from pincom.adaptation.reference import Reference
from pincom.adaptation.scale import spaced
from pincom.adaptation.study import Adaptation, Description, Prepared, adapt
from pincom.model.align import list_some
from pincom.model.scorer import Scorer
from pincom.model.scores import Guard, Scores

_PROBED_ROWS = 16
_SCALES = {
    "counts": "counts",
    "unlogged": "unlogged values",
    "signed": "unlogged values with the background taken off",
    "logarithms": "logarithms",
    "centred": "centred values",
}


@dataclass(frozen=True)
class AdaptedModel:
    scorer: Scorer
    adaptation: Adaptation

    @classmethod
    def of(cls, scorer: Scorer, reference: Reference, sample: Any) -> Self | None:
        """Learn from a sample of a study's raw rows. None if it does not differ from training."""
        guard = scorer.score(sample[spaced(sample.shape[0], _PROBED_ROWS)]).guard
        lacking = bool(np.mean(guard == Guard.TOO_MANY_MISSING) > 0.5)
        if not (difference := differs(reference, sample, lacking)):
            return None
        return cls(scorer, adapt(reference, sample, difference, scorer.score))

    def revise(self, rows: Prepared, scores: Scores) -> Scores:
        """Give the members' scores of `rows.values` the confidence and levels of this study."""
        calls, guard = self.adaptation.judge(rows, scores), scores.guard
        if self.adaptation.correction is not None:
            # The limits of distance and background were set on rows that needed no correction.
            guard = np.where(scores.unscored, guard, Guard.NONE)
        guard = np.where((calls.group >= 0) & ~scores.unscored, Guard.UNTRAINED_CLASS, guard)
        # Another study is no evidence that the model can do more than it did on its own.
        levels = np.minimum(calls.levels, self.scorer.stated_levels(scores.predicted))
        return replace(
            scores,
            confidence=calls.confidence,
            levels=np.where(guard == Guard.NONE, levels, 0.0),
            probabilities=calls.probabilities,
            guard=guard.astype(scores.guard.dtype),
        )

    def notes(self) -> list[str]:
        """What was found and done, in plain words."""
        found, classes, features = (
            self.adaptation.description,
            self.scorer.classes,
            self.scorer.features,
        )
        notes = [
            "The values needed no correction, and calls were accepted by this batch's class mix."
            if self.adaptation.correction is None
            else _corrected(found, len(features))
        ]
        notes += [
            f"A group of about {max(group.share, 0.01):.0%} of the rows belongs to no trained "
            f"class, and was set aside. It is nearest to {classes[group.nearest_class]!r}, and "
            f"has more of {list_some([features[at] for at in group.markers], len(group.markers))}."
            for group in found.groups
        ]
        if found.too_little_shared:
            notes.append(
                "No call is accepted, as the shared features do not tell the classes apart even "
                "in the training data. Measure more of the model's features."
            )
        elif found.unrecognised:
            notes.append(
                "No call is accepted, as hardly any row resembles a trained class. Check that "
                "this is the right model, and that the features are named rightly."
            )
        return notes


def _corrected(found: Description, features: int) -> str:
    return (
        "The batch was adapted as another study, so each result depends on the other rows. It "
        f"holds {_SCALES[found.scale]}, and the training data {_SCALES[found.training_scale]}. It "
        f"has {found.shared_genes:,} of the model's {features:,} features, and the "
        f"{found.used_genes:,} that vary most were used. A shift of {found.shift:.2g} standard "
        "deviations a feature was corrected. Judge calls by their confidence and precision level: "
        "PINs run high on corrected rows."
    )
