"""Put the curves of a double cross-validation into a model, as Ko and Windle do."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from pincom.errors import InputError
from pincom.evaluation.measures import thinned
from pincom.evaluation.predictions import Predictions
from pincom.fit.pin import class_precision_indices
from pincom.model.curves import Curves
from pincom.model.scorer import Scorer
from pincom.schemas.card import ModelCard


def with_curves(scorer: Scorer, card: ModelCard, found: Predictions) -> tuple[Scorer, ModelCard]:
    """The model with PIC, and the MaxPIN cut-off for a recall, taken from `found`.

    Classes, PINs, confidence and precision levels stay as they are. So does the PIC of rows with
    missing features, which `found` did not measure.
    """
    scores, curve = found.scores, found.curve()
    pic = class_precision_indices(scores.max_pin, scores.predicted, found.truth, len(found.classes))
    complete, *gapped = scorer.calibrations
    scorer = replace(
        scorer,
        calibrations=(replace(complete, pic=Curves.of(pic)), *gapped),
        expectations=replace(scorer.expectations, by_max_pin=curve),
    )
    classes = [
        one.model_copy(update={"curve": thinned(within)})
        for one, within in zip(card.classes, found.class_curves(), strict=True)
    ]
    notes = [*card.notes, f"PIC and the cut-off for a recall come from {found.basis}."]
    update = {"curve": thinned(curve), "classes": classes, "notes": notes}
    return scorer, card.model_copy(update=update)


def store_curves(classifier: Any, found: Predictions) -> None:
    """The same in place, for a `PINComClassifier` fitted on the data behind `found`."""
    check_is_fitted(classifier)
    scorer = classifier.scorer_
    same_rows = np.array_equal(np.unique(found.rows), np.unique(classifier.held_out_.rows))
    if not same_rows or (found.classes, found.members) != (scorer.classes, scorer.member_names):
        raise InputError(
            "The predictions are of other rows, classes or members than the classifier's. Pass "
            "double_cross_validate the same classifier and data as fit.",
            "other_predictions",
        )
    classifier.scorer_, classifier.card_ = with_curves(scorer, classifier.card_, found)
    classifier.held_out_ = found
