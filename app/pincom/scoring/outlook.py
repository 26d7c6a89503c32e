"""What a model knows of itself from training."""

from dataclasses import dataclass

from pincom.arrays import Floats, Ints
from pincom.calibration.curve import RecallPrecision
from pincom.scoring.confidence import class_logistic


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
