"""The cross-validated predictions that a model's curves rest on."""

from dataclasses import dataclass

import numpy as np

from pincom.arrays import Bools, Floats, Ints
from pincom.fit.pin import class_recall_precision, recall_precision
from pincom.model.curves import RecallPrecision
from pincom.model.scores import Scores


@dataclass(frozen=True)
class HeldOut:
    """One prediction for each labelled row in each round, along the last axis.

    No member saw the row it predicts. PINs, PIC, confidence and levels are cross-fitted too:
    each comes from curves fitted without that row or its group.
    """

    rows: Ints  # places in the training matrix
    truth: Ints
    groups: Ints
    weights: Floats  # those of one row's repeats and duplicates add up to 1
    member_probabilities: Floats  # (members, classes, predictions)
    scores: Scores

    @property
    def correct(self) -> Bools:
        return np.asarray(self.scores.predicted == self.truth)

    def curve(self) -> RecallPrecision:
        """PINCom's recall and precision against MaxPIN."""
        return recall_precision(self.scores.max_pin, self.correct)

    def class_curves(self) -> list[RecallPrecision]:
        """The same inside each predicted class, where the precision is PIC."""
        scores = self.scores
        classes = len(scores.probabilities)
        return class_recall_precision(scores.max_pin, scores.predicted, self.truth, classes)

    def member_curves(self) -> list[RecallPrecision]:
        """Each member's recall and precision against its PIN."""
        votes = zip(self.scores.member_pins, self.scores.member_classes, strict=True)
        return [recall_precision(pins, classes == self.truth) for pins, classes in votes]
