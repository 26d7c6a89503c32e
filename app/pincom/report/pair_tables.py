"""The words and tables of a pair model's results."""

from pincom.report.table import COUNT, PERCENT, TEXT, Table, percent
from pincom.schemas.card import rounded_down
from pincom.schemas.pairs import PairCard, PairEvaluation, Stratum

WRONG = "A pair that the annotation lacks counts as wrong."
_QUALITY, _GAIN = ".3f", "+.3f"


def headline(evaluation: PairEvaluation) -> str:
    calls, outcome = evaluation.accepted, "no pair was accepted"
    if calls.precision is not None:
        outcome = (
            f"{calls.accepted:,} pairs were accepted, and {calls.precision:.1%} of them were right"
        )
    return (
        f"Over {evaluation.rows:,} rows and {len(evaluation.classes):,} classes the average "
        f"precision is {evaluation.average_precision:.3f}, where the classes' sizes alone give "
        f"{evaluation.by_class_size_alone:.3f}. Asked for a precision of {percent(calls.asked)}, "
        f"{outcome}. {WRONG} The highest precision that the model can promise is "
        f"{percent(rounded_down(evaluation.reachable_precision))}. Measured on {evaluation.basis}."
    )


def promise(card: PairCard) -> Table:
    columns = {"asked": ".0%", "accepted pairs": COUNT, "right": COUNT}
    columns |= {"precision": PERCENT, "recall": PERCENT}
    rows = [[c.asked, c.accepted, c.correct, c.precision, c.recall] for c in card.delivered]
    if isinstance(card, PairEvaluation):
        columns |= {"accepted per class": COUNT, "precision per class": PERCENT}
        for row, calls in zip(rows, card.delivered_per_class, strict=True):
            row += [calls.accepted, calls.precision]
    return Table("promise", "Calls on held-out pairs", columns, rows)


def members(card: PairCard) -> Table:
    rows = [(one.name, one.average_precision) for one in card.members]
    rows += [
        ("all members", card.average_precision),
        ("class sizes alone", card.by_class_size_alone),
    ]
    note = "Each member is measured on the rows that its source has."
    columns = {"member": TEXT, "average precision": _QUALITY}
    return Table("members", "How well held-out pairs are ranked", columns, rows, note)


def sources(card: PairCard) -> Table:
    rows = [
        (
            *(one.name, one.rows, one.alone, one.without, one.together),
            None if one.together is None or one.without is None else one.together - one.without,
        )
        for one in card.sources
    ]
    columns = {"source": TEXT, "rows": COUNT, "alone": _QUALITY, "without it": _QUALITY}
    columns |= {"all sources": _QUALITY, "it adds": _GAIN}
    note = "On the held-out training rows that every source has."
    return Table("sources", "What each source adds to the average precision", columns, rows, note)


def strata(evaluation: PairEvaluation) -> list[Table]:
    tables = [_strata("size", "share of the rows", evaluation.by_size)]
    if evaluation.by_depth:
        tables.append(_strata("depth", "depth", evaluation.by_depth))
    return tables


def _strata(kind: str, heading: str, found: list[Stratum]) -> Table:
    columns = {heading: TEXT, "classes": COUNT, "pairs": COUNT}
    for calls in found[0].delivered if found else ():
        asked = percent(calls.asked)
        columns |= {f"calls at {asked}": COUNT, f"right at {asked}": ".0%"}
    rows = [
        [one.name, one.classes, one.annotated_pairs]
        + [figure for calls in one.delivered for figure in (calls.accepted, calls.precision)]
        for one in found
    ]
    return Table(f"by_{kind}", f"Precision by class {kind}", columns, rows)


def classes(evaluation: PairEvaluation) -> Table:
    titled = any(one.title for one in evaluation.classes)
    columns = {"class": TEXT, **({"title": TEXT} if titled else {}), "rows": COUNT}
    columns |= {"avg. precision": _QUALITY, "calls": COUNT, "right": ".0%"}
    columns |= {"calls per class": COUNT, "reachable": PERCENT}
    rows = [
        (
            *(one.name, one.title)[: 1 + titled],
            *(one.rows, one.average_precision, one.delivered.accepted, one.delivered.precision),
            *(one.delivered_per_class.accepted, rounded_down(one.reachable_precision)),
        )
        for one in evaluation.classes
    ]
    note = "Most right calls first. Reachable is the most that asking per class can promise."
    title = f"Classes, asked for {percent(evaluation.precision)}"
    return Table("classes", title, columns, rows, note)
