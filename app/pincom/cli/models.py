"""`pincom models`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click
from pydantic_core import to_json

from pincom.cli.flags import flags_of, id_map_option, input_files, refuse_flags
from pincom.cli.results import columns, json_option, minute, open_registry, train_and_describe
from pincom.progress import Progress
from pincom.schemas.checks import BatchList, Comparison, DeliveredList
from pincom.schemas.models import History, ModelDetails, ModelList, ModelSummary, split_reference
from pincom.schemas.options import BatchOptions

if TYPE_CHECKING:
    from pincom.artifacts.content import VersionContent
    from pincom.registry.catalog import Registry

_CHANGES_SHOWN = 20

reference_argument = click.argument("reference", metavar="NAME[@VERSION]")


@click.group()
def models() -> None:
    """List, show, promote, roll back, refit and delete versions."""


@models.command("list")
@json_option
def list_models(as_json: bool) -> None:
    """List every version of every model."""
    with open_registry() as registry:
        found = registry.models()
    if as_json:
        click.echo(ModelList(models=found).model_dump_json())
    elif found:
        click.echo(_version_table(found))
    else:
        click.echo("No models yet. Train one with `pincom train`, or run `pincom demo`.", err=True)


@models.command()
@reference_argument
@json_option
def show(reference: str, as_json: bool) -> None:
    """Describe a version: by default the active one."""
    with open_registry() as registry:
        details = registry.details(reference)
    click.echo(details.model_dump_json() if as_json else _describe(details))


@models.command()
@click.argument("name")
@json_option
def history(name: str, as_json: bool) -> None:
    """Show who changed a model, and when."""
    with open_registry() as registry:
        events = registry.history(name)
    if as_json:
        click.echo(History(events=events).model_dump_json())
        return
    rows = [(minute(event.at), event.action, event.version, event.actor) for event in events]
    click.echo(columns(("when", "action", "version", "who"), rows))


@models.command()
@click.argument("name")
@click.option("--remove", metavar="BATCH", help="First take this batch's labels out of the record.")
@json_option
def feedback(name: str, remove: str | None, as_json: bool) -> None:
    """Show the precision that a model delivered, and the batches whose labels came back."""
    from pincom.registry import feedback as record
    from pincom.workflows.check import delivered, listed

    with open_registry() as registry:
        if remove is not None:
            model = registry.resolve(name).name
            with registry.database.writing() as connection:
                record.remove(connection, remove, name=model)
            click.echo(f"Removed the labels of batch {remove}.", err=True)
        with registry.database.reading() as connection:
            batches = record.batches_of(connection, name)
    pooled, entries = DeliveredList(delivered=delivered(batches)), listed(batches)
    if as_json:
        click.echo(to_json(dict(pooled) | dict(entries)))
    elif batches:
        click.echo(_describe_feedback(pooled, entries))
    else:
        click.echo(f"No labels are recorded for {name}.", err=True)


@models.command()
@reference_argument
@click.argument("version", required=False)
@click.option(
    "--dry-run",
    "table",
    metavar="TABLE",
    type=click.Path(path_type=Path),
    help="Promote nothing, and show how the calls on TABLE would change. The options below are "
    "for that.",
)
@id_map_option
@flags_of(BatchOptions, exclude={"format", "accepted_only", "runners_up", "every_class"})
def promote(
    reference: str,
    version: str | None,
    table: Path | None,
    id_map: str | None,
    options: BatchOptions,
) -> None:
    """Make a version active: by default the newest. Running servers follow by themselves."""
    if table is None:
        given = options.model_fields_set | ({"id_map"} if id_map else set())
        refuse_flags(given, "can apply only to --dry-run TABLE. Nothing was promoted.")
    reference = reference if version is None else f"{reference}@{version}"
    with open_registry() as registry:
        if table is None:
            click.echo(f"{registry.promote(reference)} is active.", err=True)
            return
        from pincom.workflows.promote import compare_with_active

        files, options = input_files(table, options, id_map=id_map)
        change = compare_with_active(registry, registry.candidate(reference), files, options)
    click.echo(_describe_changes(change))


@models.command()
@click.argument("name")
def rollback(name: str) -> None:
    """Undo the latest promotion."""
    with open_registry() as registry:
        click.echo(f"{registry.roll_back(name)} is active.", err=True)


@models.command()
@reference_argument
@click.option("--promote", is_flag=True, help="Make the new version the active one.")
def refit(reference: str, promote: bool) -> None:
    """Train a new version from a version's stored data, options and seed."""
    from pincom.workflows import train

    def fit(registry: Registry, progress: Progress) -> VersionContent:
        return train.refit(registry.artifact(registry.resolve(reference)), progress)

    train_and_describe(split_reference(reference)[0], fit, promote)


@models.command()
@reference_argument
@click.option("--yes", "-y", is_flag=True, help="Do not ask before deleting a whole model.")
def delete(reference: str, yes: bool) -> None:
    """Delete a version, or a model with all its versions."""
    with open_registry() as registry:
        name = registry.resolve(reference).name
        if reference == name and not yes:
            question = f"Delete every version of {name} for good (--yes skips this question)?"
            click.confirm(question, abort=True, err=True)
        deleted = registry.delete(reference)
    click.echo(f"Deleted {', '.join(map(str, deleted))}.", err=True)


def _version_table(found: list[ModelSummary]) -> str:
    header = ("name", "version", "active", "rows", "features", "classes", "accuracy", "created")
    rows = [
        (
            model.name,
            version.version,
            "active" if version.active else "",
            version.labelled_rows,
            version.feature_count,
            version.class_count,
            f"{version.accuracy:.3f}",
            minute(version.created_at),
        )
        for model in found
        for version in model.versions
    ]
    return columns(header, rows)


def _describe(details: ModelDetails) -> str:
    card = details.card
    if card.pairs is not None:
        from pincom.report.text import describe_pair_card

        opening = (
            f"{details.name}@{details.version}: many classes a row, seed "
            f"{details.options.get('seed')}. Accuracy is that of each row's best class."
        )
        figures = describe_pair_card(card.pairs, card.reachable_precision)
        return "\n\n".join([opening, _version_table([details]), figures, *card.notes])
    members = [(member.name, f"{member.accuracy:.3f}") for member in card.members]
    classes = [(kind.name, kind.rows, f"{kind.reachable_precision:.3f}") for kind in card.classes]
    calls = [
        (f"{asked.precision:.2f}", f"{asked.accepted_share:.1%}", f"{asked.recall:.1%}")
        for asked in card.expected_calls
    ]
    sections = [
        f"{details.name}@{details.version}: accuracy {card.accuracy:.3f}, reachable precision "
        f"{card.reachable_precision:.3f}, seed {details.options.get('seed')}",
        _version_table([details]),
        columns(("member", "accuracy"), members),
        columns(("class", "rows", "reachable precision"), classes),
        columns(("precision", "rows accepted", "recall"), calls),
        *card.adaptation,
        *card.notes,
    ]
    return "\n\n".join(sections)


def _describe_feedback(pooled: DeliveredList, entries: BatchList) -> str:
    counts = ("version", "promised", "checked", "correct")

    def counted(one: object) -> list[object]:
        return ["" if (value := getattr(one, name)) is None else value for name in counts]

    totals = [
        (*counted(one), "" if one.delivered is None else f"{one.delivered:.3f}")
        for one in pooled.delivered
    ]
    batches = [
        (one.batch, *counted(one), minute(one.sent_at), one.sent_by or "")
        for one in entries.batches
    ]
    listing = columns(("batch", *counts, "when", "who"), batches)
    return f"{columns((*counts, 'delivered'), totals)}\n\n{listing}"


def _describe_changes(change: Comparison) -> str:
    text = (
        f"If version {change.candidate} replaced version {change.active}, of {change.rows} rows:\n"
        f"  {change.class_changed} would change class\n"
        f"  {change.accepted_after} would be accepted, against {change.accepted_before} now "
        f"({change.newly_accepted} newly, {change.no_longer_accepted} no longer)\n"
    )
    rows = [
        (move.before or "(none)", move.after or "(none)", move.rows, move.accepted_by_both)
        for move in change.changes[:_CHANGES_SHOWN]
    ]
    if rows:
        text += f"\n{columns(('from', 'to', 'rows', 'accepted by both'), rows)}\n"
    if len(change.changes) > len(rows):
        text += f"and {len(change.changes) - len(rows)} rarer changes\n"
    return f"{text}\nNothing was promoted."
