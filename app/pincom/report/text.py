"""Results as text for a terminal."""

from collections.abc import Sequence
from dataclasses import replace
from textwrap import TextWrapper, fill

from pincom.artifacts.content import VersionContent
from pincom.report import pair_tables, tables
from pincom.report.table import aligned, percent, printable
from pincom.schemas.card import ModelCard, rounded_down
from pincom.schemas.evaluation import Evaluation
from pincom.schemas.method_study import MethodStudy
from pincom.schemas.pairs import PairCard, PairEvaluation

_WIDTH = 100
_LISTED_CLASSES = 25


def headline(evaluation: Evaluation | PairEvaluation) -> str:
    if isinstance(evaluation, PairEvaluation):
        return pair_tables.headline(evaluation)
    calls = evaluation.accepted
    outcome = "no call was accepted"
    if calls.precision is not None:
        outcome = (
            f"{calls.accepted / evaluation.rows:.1%} of the rows were accepted, and "
            f"{calls.precision:.1%} of those calls were right"
        )
    return (
        f"PINCom named the right class for {evaluation.accuracy:.1%} of the rows. Asked for a "
        f"precision of {percent(calls.asked)}, {outcome}. The highest precision that the model can "
        f"promise is {percent(rounded_down(evaluation.reachable_precision))}. Measured on "
        f"{evaluation.basis}."
    )


def describe_pair_card(card: PairCard, reachable: float) -> str:
    shown = [pair_tables.members(card), pair_tables.sources(card), pair_tables.promise(card)]
    closing = (
        f"{pair_tables.WRONG} The highest precision that this model can promise is "
        f"{rounded_down(reachable):.1%}."
    )
    return "\n\n".join([*(one.text() for one in shown if one.rows), _wrapped(closing)])


def _describe_pairs(evaluation: PairEvaluation) -> str:
    classes = pair_tables.classes(evaluation)
    if len(classes.rows) > _LISTED_CLASSES:
        title = f"{classes.title} (the first {_LISTED_CLASSES}; --json and --export have all)"
        classes = replace(classes, title=title, rows=classes.rows[:_LISTED_CLASSES])
    shown = [
        pair_tables.promise(evaluation),
        *pair_tables.strata(evaluation),
        pair_tables.sources(evaluation),
        classes,
    ]
    opening = _wrapped(pair_tables.headline(evaluation))
    return "\n\n".join([opening, *(one.text() for one in shown if one.rows)])


def describe_evaluation(evaluation: Evaluation | PairEvaluation) -> str:
    if isinstance(evaluation, PairEvaluation):
        return _describe_pairs(evaluation)
    shown = [
        tables.promise(evaluation),
        tables.recalls(evaluation),
        tables.recalls_by_pic(evaluation),
        tables.contributions(evaluation),
        tables.classes(evaluation),
        tables.cohorts(evaluation),
    ]
    if evaluation.unlabelled is not None:
        shown.append(tables.estimates(evaluation.unlabelled, brief=True))
    return "\n\n".join([_wrapped(headline(evaluation)), *(one.text() for one in shown if one.rows)])


def describe_study(study: MethodStudy) -> str:
    shown = [tables.methods(study), tables.times(study), tables.learning_curves(study)]
    return "\n\n".join(
        [
            _wrapped(f"Measured on {study.basis}."),
            *(one.text() for one in shown + tables.experiments(study)),
            *(_wrapped(f"{question} {answer}") for question, answer in study.answers.items()),
        ]
    )


def _wrapped(text: str) -> str:
    return fill(printable(text), _WIDTH, break_on_hyphens=False)


def describe_training(content: VersionContent, version: str, active: bool) -> str:
    """What was learnt from, how well, what to expect of it, and whether it is being served."""
    card, scorer = content.card, content.scorer
    unlabelled = f" and {card.unlabelled_rows:,} unlabelled" if card.unlabelled_rows else ""
    accuracies = [(member.name, f"{member.accuracy:.1%}") for member in card.members]
    bullet = TextWrapper(
        _WIDTH,
        initial_indent="- ",
        subsequent_indent="  ",
        break_on_hyphens=False,
        break_long_words=False,
    )
    notes = "\n".join(map(bullet.fill, card.notes))
    if card.pairs is not None:
        sections = [
            f"Trained on {card.labelled_rows:,} rows of {len(scorer.features):,} features, with "
            f"{card.pairs.annotated_pairs:,} annotated pairs in {len(card.classes):,} classes. "
            f"{content.dataset.labels.count(''):,} rows are in none.",
            notes,
            describe_pair_card(card.pairs, card.reachable_precision),
            f"To list new members of the classes: pincom candidates {version}",
            _status(version, active),
        ]
        return "\n\n".join(filter(None, [_wrapped(sections[0]), *sections[1:]]))
    sections = [
        f"Trained on {card.labelled_rows:,} labelled{unlabelled} rows of "
        f"{len(scorer.features):,} features, in {len(card.classes)} classes:\n{_classes(card)}",
        notes,
        f"Accuracy on held-out rows ({card.folds} folds x {card.repeats}):\n"
        + _table([*accuracies, ("PINCom", f"{card.accuracy:.1%}")]),
        _expected_calls(card),
        _status(version, active),
    ]
    return "\n\n".join(filter(None, sections))


def _classes(card: ModelCard) -> str:
    largest = sorted(card.classes, key=lambda one: -one.rows)
    rows = [(repr(one.name)[1:-1], f"{one.rows:,}") for one in largest[:_LISTED_CLASSES]]
    if rest := largest[_LISTED_CLASSES:]:
        rows.append((f"{len(rest):,} more", f"{sum(one.rows for one in rest):,}"))
    return _table(rows)


def _expected_calls(card: ModelCard) -> str:
    bounded = any(one.precision_lower_bound is not None for one in card.expected_calls)
    rows = [("precision", "accepted calls", "recall", "precision at least*")]
    for one in card.expected_calls:
        calls = f"{round(one.accepted_share * card.labelled_rows):,} ({one.accepted_share:.0%})"
        bound = "-" if one.precision_lower_bound is None else f"{one.precision_lower_bound:.0%}"
        rows.append((f"{one.precision:.0%}", calls, f"{one.recall:.0%}", bound))
    lines = [
        f"Calls to expect among {card.labelled_rows:,} new rows like the labelled ones:",
        _table([row if bounded else row[:-1] for row in rows]),
    ]
    if bounded:
        lines.append("  * counting every call on an unlabelled row as wrong")
    reachable = rounded_down(card.reachable_precision)
    lines.append(f"The highest precision that this model can promise is {reachable:.1%}.")
    return "\n".join(lines)


def _status(version: str, active: bool) -> str:
    if active:
        return f"Saved as {version}, which is now the active version."
    return (
        f"Saved as {version}, which is not active yet. To serve it: pincom models promote {version}"
    )


def _table(rows: Sequence[Sequence[str]]) -> str:
    return "\n".join(f"  {line}" for line in aligned(rows, right=range(1, len(rows[0]))))
