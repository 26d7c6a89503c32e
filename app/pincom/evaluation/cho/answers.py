"""Put the outcome of each of Cho's questions into a sentence."""

from collections.abc import Sequence
from operator import attrgetter

import numpy as np
from scipy.stats import spearmanr

from pincom.evaluation.cho.questions import ALONE, COMBINED, WITH_UNLABELLED
from pincom.schemas.method_study import ClassMeasures, Result


def leaders(results: Sequence[Result]) -> str:
    best = {
        measure: max(results, key=attrgetter(f"test.{measure}"))
        for measure in ("accuracy", "precision", "recall")
    }
    parts = [f"{one.method} on {n} ({getattr(one.test, n):.1%})" for n, one in best.items()]
    quickest = min(results, key=lambda one: (one.fit_seconds or 0) + (one.predict_seconds or 0))
    return f"Best on test rows: {', '.join(parts)}. Quickest to fit and predict: {quickest.method}."


def combining(results: Sequence[Result]) -> str:
    single = _best([one for one in results if one.setting == ALONE])
    changes = (f"{one.method} {_change(one, single)}" for one in results if one.setting == COMBINED)
    return (
        f"Against the best single method ({single.method}, {single.test.share_right:.1%} right): "
        f"{'; '.join(changes)}."
    )


def feature_selection(results: Sequence[Result]) -> str:
    changes = [
        f"{method} with {_best(fewer).setting} {_change(_best(fewer), whole)}"
        for method, (whole, *fewer) in _by_method(results).items()
        if fewer
    ]
    if not changes:
        return "There are too few features to select from."
    return f"The best selection in hindsight, against all features: {'; '.join(changes)}."


def unlabelled_rows(results: Sequence[Result]) -> str:
    plain = {(one.setting + WITH_UNLABELLED, one.method): one for one in results}
    changes = (
        f"{one.method} at {before.setting} {_change(one, before)}"
        for one in results
        if (before := plain.get((one.setting, one.method)))
    )
    return f"Self-training on unlabelled rows: {'; '.join(changes)}."


def class_size(results: Sequence[Result], by_class: Sequence[ClassMeasures]) -> str:
    parts = []
    for method, (whole, *capped) in _by_method(results).items():
        sizes, recalls = zip(
            *((c.rows, c.recall) for c in by_class if c.method == method), strict=True
        )
        if len(sizes) > 2 and len(set(sizes)) > 1 and len(set(recalls)) > 1:
            link = spearmanr(sizes, recalls).statistic
            parts.append(f"{method}: class size and recall have a rank correlation of {link:+.2f}.")
        parts += [
            f"With {one.setting}, {method}'s macro recall goes from {whole.test.recall:.1%} to "
            f"{one.test.recall:.1%}."
            for one in capped[:1]
        ]
    return " ".join(parts) or "The classes are too few, or too alike in size, to tell."


def by_setting(results: Sequence[Result]) -> str:
    settings = dict.fromkeys(one.setting for one in results)
    best = [_best([one for one in results if one.setting == name]) for name in settings]
    parts = (
        f"{one.setting}: {one.test.share_right:.1%} ({one.method}; the largest of {one.classes} "
        f"classes holds {one.largest_class_share:.1%})"
        for one in best
    )
    return f"The best share right with {'; '.join(parts)}."


def _best(results: Sequence[Result]) -> Result:
    return max(results, key=lambda one: one.test.share_right)


def _by_method(results: Sequence[Result]) -> dict[str, list[Result]]:
    methods = dict.fromkeys(one.method for one in results)
    return {name: [one for one in results if one.method == name] for name in methods}


def _change(after: Result, before: Result) -> str:
    gains = np.subtract(after.share_right_by_run, before.share_right_by_run)
    return f"{100 * gains.mean():+.1f} points (better in {(gains > 0).sum()} of {len(gains)} runs)"
