"""The methods paragraph of a report."""

import json
from collections.abc import Mapping
from typing import Any

from pincom.ensemble.normalisation import DESCRIPTIONS
from pincom.evaluation.predictions import describe_rounds
from pincom.schemas.card import ModelCard
from pincom.scoring.scorer import Scorer


def describe_procedure(
    scorer: Scorer,
    card: ModelCard,
    basis: str,
    options: Mapping[str, Any],
    libraries: Mapping[str, str],
) -> str:
    """What was fitted and how it was judged, with the options and versions that repeat it."""
    methods = dict.fromkeys(DESCRIPTIONS[one.method] for one in scorer.normalisers)
    values = f"normalised by {' and by '.join(methods)}" if methods else "used as given"
    given = ", ".join(
        f"{name} = {json.dumps(value, ensure_ascii=False)}"
        for name, value in options.items()
        if value is not None and value is not False and value != []
    )
    return (
        f"{card.labelled_rows:,} labelled rows of {len(scorer.classes):,} classes were classified "
        f"from {len(scorer.features):,} features, whose values were {values}. The members "
        f"({', '.join(scorer.member_names)}) were combined by PINCom (Ko and Windle 2011): a row "
        "takes the class of the member with the highest precision index (PIN), an isotonic fit of "
        "out-of-fold precision on the member's top probability (MaxP). The curves came from "
        f"stratified cross-validation ({describe_rounds(card.folds, card.repeats)}) that kept "
        "groups and duplicates together; imputation, scaling, feature selection and tuning were "
        "fitted inside each fold. Calls were ranked by a calibrated confidence, and accepted down "
        "to where a lower bound on their held-out precision met the precision asked. Recall is the "
        f"correct calls kept, as a share of all rows. Performance was measured on {basis}. "
        f"Options: {given}. "
        f"Software: {', '.join(f'{name} {version}' for name, version in libraries.items())}."
    )
