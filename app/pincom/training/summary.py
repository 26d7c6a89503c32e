"""The text that closes a training run."""

from collections.abc import Sequence
from textwrap import fill

from pincom.registry.versions import Version
from pincom.schemas.card import ModelCard
from pincom.scoring.align import list_some
from pincom.training.run import Fitted

_WIDTH = 100


def describe_training(fitted: Fitted, version: Version) -> str:
    """What was learnt from, how well, what to expect of it, and whether it is being served."""
    card, scorer = fitted.content.card, fitted.content.scorer
    unlabelled = f" and {card.unlabelled_rows:,} unlabelled" if card.unlabelled_rows else ""
    sizes = ", ".join(f"{list_some([one.name])} {one.rows:,}" for one in card.classes[:30])
    accuracies = [(member.name, f"{member.accuracy:.1%}") for member in card.members]
    sections = [
        fill(
            f"Trained on {card.labelled_rows:,} labelled{unlabelled} rows of "
            f"{len(scorer.features):,} features, in {len(card.classes)} classes: {sizes}"
            f"{', ...' if len(card.classes) > 30 else '.'}",
            _WIDTH,
        ),
        "\n".join(
            fill(note, _WIDTH, initial_indent="- ", subsequent_indent="  ", break_on_hyphens=False)
            for note in card.notes
        ),
        f"Accuracy on held-out rows ({card.folds} folds x {card.repeats}):\n"
        + _table([*accuracies, ("PINCom", f"{card.accuracy:.1%}")]),
        _expected_calls(card),
        _status(version),
    ]
    return "\n\n".join(filter(None, sections))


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
    lines.append(
        f"The highest precision that this model can promise is {card.reachable_precision:.1%}."
    )
    return "\n".join(lines)


def _status(version: Version) -> str:
    if version.active:
        return f"Saved as {version}, which is now the active version."
    return (
        f"Saved as {version}, which is not active yet. To serve it: pincom models promote {version}"
    )


def _table(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  " + "  ".join([first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])])
        for first, *rest in rows
    )
