"""The whole evaluation of a fitted model, from its held-out predictions and its training data."""

import json
from collections.abc import Mapping
from importlib import metadata
from typing import Any

import numpy as np

from pincom.arrays import Floats, Ints, chunks, column_means, dense_rows, evenly
from pincom.evaluation.predictions import Predictions, describe_rounds
from pincom.evaluation.summary import summarise
from pincom.evaluation.unlabelled import estimate_unlabelled
from pincom.fit.learners.task import sample_rows
from pincom.fit.training_rows import DESCRIPTIONS
from pincom.model.confidence import floored_logs
from pincom.model.normalise import normalise
from pincom.model.rows import Rows
from pincom.model.scorer import Scorer
from pincom.model.scores import Scores
from pincom.schemas.card import ModelCard
from pincom.schemas.evaluation import Driver, Evaluation

_MOST_UNLABELLED_ROWS = 20_000
_LIBRARIES = ("pincom", "scikit-learn", "numpy", "scipy", "numba")
_SAMPLED_VALUES = 8_000_000
_CANDIDATES, _PROBES, _KEPT = 20, 8, 10


def evaluate_model(
    scorer: Scorer,
    card: ModelCard,
    found: Predictions,
    matrix: Any,
    options: Mapping[str, Any],
    libraries: Mapping[str, str] | None = None,
    precision: float = 0.9,
) -> Evaluation:
    """`matrix` is the raw training matrix. `libraries` are by default those installed."""
    evaluation = summarise(found, scorer, precision)
    labelled, first = np.unique(found.rows, return_index=True)
    evaluation.drivers = find_drivers(scorer, matrix, labelled, found.truth[first])
    if len(others := np.setdiff1d(np.arange(matrix.shape[0]), labelled)):
        parts = chunks(evenly(others, _MOST_UNLABELLED_ROWS), matrix.shape[1])
        scores = Scores.join([scorer.score(matrix[part]) for part in parts])
        evaluation.unlabelled = estimate_unlabelled(scorer, found, found.basis, scores, len(others))
    libraries = libraries or {name: metadata.version(name) for name in _LIBRARIES}
    evaluation.procedure = describe_procedure(scorer, card, found.basis, options, libraries)
    evaluation.notes = list(card.notes)
    return evaluation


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


def find_drivers(scorer: Scorer, matrix: Any, rows: Ints, y: Ints) -> list[Driver]:
    """Up to ten features a class, from the raw training rows `rows` with the classes `y`.

    Each feature on which a class stands out is moved from the other classes' mean to the class's
    own, and ranked by the log odds that the members then gain on average. This is done halfway
    between rows of the class and others: at a training row, members answer from memory.
    """
    rng = np.random.default_rng(0)
    kept = sample_rows(y, max(200, _SAMPLED_VALUES // matrix.shape[1]), rng)
    raw, y = dense_rows(matrix, rows[kept]), y[kept]
    values = normalise(scorer.normalisers, Rows.of(raw)).dense()
    centred = np.nan_to_num(values - column_means(values))
    spread = np.maximum(centred.std(axis=0), 1e-12)
    raw = np.where(np.isnan(raw), np.nan_to_num(column_means(raw)), raw)
    totals, drivers = raw.sum(axis=0), []
    for k in np.unique(y).tolist():
        own, others = np.flatnonzero(y == k), np.flatnonzero(y != k)
        effects = centred[own].mean(axis=0) * len(y) / len(others) / spread
        candidates = np.argsort(-np.abs(effects), kind="stable")[:_CANDIDATES]
        inside = raw[own].sum(axis=0)
        ends = np.array([(totals - inside) / len(others), inside / len(own)])
        probes = (raw[rng.choice(own, _PROBES)] + raw[rng.choice(others, _PROBES)]) / 2
        gains = _log_odds(scorer, probes, k, candidates, ends[1])
        gains -= _log_odds(scorer, probes, k, candidates, ends[0])
        drivers += [
            Driver(
                class_name=scorer.classes[k],
                feature=scorer.features[candidates[at]],
                reliance=gains[at],
                effect=effects[candidates[at]],
            )
            for at in np.argsort(-gains, kind="stable")[:_KEPT]
            if gains[at] > 0
        ]
    return drivers


def _log_odds(scorer: Scorer, probes: Floats, k: int, features: Ints, values: Floats) -> Floats:
    """Of class `k`, with each of `features` in turn set to its entry in `values`."""
    copies = np.repeat(probes[None], len(features), axis=0)
    copies[np.arange(len(features)), :, features] = values[features, None]
    chances = scorer.member_probabilities(copies.reshape(-1, probes.shape[1]))[:, k]
    odds = floored_logs(chances) - floored_logs(1 - chances)
    return np.asarray(odds.reshape(len(odds), len(features), -1).mean(axis=(0, 2)))
