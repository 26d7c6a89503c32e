"""The precision that past calls delivered, once their true classes are known."""

from collections.abc import Collection, Mapping
from itertools import groupby

from pincom.registry.feedback import CheckedBatch
from pincom.schemas.checks import DeliveredPrecision
from pincom.scoring.align import list_some


def foreign_labels(truth: Mapping[str, str], classes: Collection[str]) -> list[str]:
    """A warning if some true classes are none of the model's, which may be a spelling fault."""
    foreign = sorted(set(truth.values()) - set(classes))
    if not foreign:
        return []
    return [
        f"{len(foreign)} label(s) are not classes of the model, so calls on those rows count as "
        f"wrong: {list_some(foreign)}. If they are other spellings of its classes, "
        "correct them and send the labels again."
    ]


def delivered(batches: list[CheckedBatch]) -> list[DeliveredPrecision]:
    """Pool neighbouring batches that share a version and a promise."""
    groups = groupby(batches, key=lambda batch: (batch.version, batch.promised))
    return [_pooled(list(group)) for _, group in groups]


def _pooled(batches: list[CheckedBatch]) -> DeliveredPrecision:
    # Imported here so that a server that is never asked does without SciPy.
    from scipy.stats import binomtest

    promised = batches[0].promised
    checked = sum(batch.checked for batch in batches)
    correct = sum(batch.correct for batch in batches)
    interval = binomtest(correct, checked).proportion_ci(method="wilson") if checked else None
    return DeliveredPrecision(
        version=batches[0].version,
        promised=promised,
        batches=len(batches),
        checked=checked,
        correct=correct,
        delivered=correct / checked if checked else None,
        interval=interval and (interval.low, interval.high),
        below_promise=bool(interval and promised and interval.high < promised),
    )
