"""The text that closes a training run."""

from collections.abc import Sequence
from textwrap import TextWrapper

from pincom.registry.versions import Version
from pincom.report.columns import aligned
from pincom.schemas.card import ModelCard, rounded_down
from pincom.training.run import Fitted

_WIDTH = 100
_LISTED_CLASSES = 25


def describe_training(fitted: Fitted, version: Version) -> str:
    """What was learnt from, how well, what to expect of it, and whether it is being served."""
    card, scorer = fitted.content.card, fitted.content.scorer
    unlabelled = f" and {card.unlabelled_rows:,} unlabelled" if card.unlabelled_rows else ""
    accuracies = [(member.name, f"{member.accuracy:.1%}") for member in card.members]
    bullet = TextWrapper(
        _WIDTH,
        initial_indent="- ",
        subsequent_indent="  ",
        break_on_hyphens=False,
        break_long_words=False,
    )
    sections = [
        f"Trained on {card.labelled_rows:,} labelled{unlabelled} rows of "
        f"{len(scorer.features):,} features, in {len(card.classes)} classes:\n{_classes(card)}",
        "\n".join(map(bullet.fill, card.notes)),
        f"Accuracy on held-out rows ({card.folds} folds x {card.repeats}):\n"
        + _table([*accuracies, ("PINCom", f"{card.accuracy:.1%}")]),
        _expected_calls(card),
        _status(version),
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


def _status(version: Version) -> str:
    if version.active:
        return f"Saved as {version}, which is now the active version."
    return (
        f"Saved as {version}, which is not active yet. To serve it: pincom models promote {version}"
    )


def _table(rows: Sequence[Sequence[str]]) -> str:
    return "\n".join(f"  {line}" for line in aligned(rows, right=range(1, len(rows[0]))))
