"""Look after a registry: `pincom keys`, `pincom backup` and `pincom restore`."""

from pathlib import Path
from typing import get_args

import click

from pincom import outputs
from pincom.cli.output_checks import check_outputs
from pincom.cli.results import check_not_on_terminal, columns, minute, open_registry
from pincom.schemas.server import KeyScope


@click.group()
def keys() -> None:
    """Make, list and revoke API keys."""


@keys.command()
@click.argument("name")
@click.option(
    "--scope",
    type=click.Choice(get_args(KeyScope), case_sensitive=False),
    default="predict",
    show_default=True,
    help="Each scope includes those before it.",
)
def create(name: str, scope: KeyScope) -> None:
    """Print a new key. It is stored hashed, and cannot be shown again."""
    from pincom.registry import keys

    with open_registry() as registry, registry.database.writing() as connection:
        key = keys.create(connection, name, scope)
    click.echo(key)
    click.echo("Keep this key now. Send it as `Authorization: Bearer KEY`.", err=True)


@keys.command("list")
def list_keys() -> None:
    """List the keys' names and scopes."""
    from pincom.registry import keys

    with open_registry() as registry, registry.database.reading() as connection:
        records = keys.records(connection)
    rows = [
        (key.name, key.scope, minute(key.created_at), minute(key.revoked_at)) for key in records
    ]
    click.echo(columns(("name", "scope", "created", "revoked"), rows))


@keys.command()
@click.argument("name")
def revoke(name: str) -> None:
    """Revoke a key. Running servers refuse it within a second."""
    from pincom.registry import keys

    with open_registry() as registry, registry.database.writing() as connection:
        keys.revoke(connection, name)
    click.echo(f"Revoked {name}.", err=True)


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
def backup(file: Path) -> None:
    """Write all versions, history, keys and feedback to one zip FILE."""
    from pincom.registry.backup import write_backup

    check_outputs([file], [])
    outputs.format_of(file, ["zip"])
    if outputs.is_compressed(file):
        raise click.UsageError(f"{file}: a backup cannot be gzipped. End the name in .zip.")
    check_not_on_terminal(file, "zip")
    # It holds training data, so only its owner may read it.
    with open_registry() as registry, outputs.writing(file, private=True) as archive:
        count = write_backup(registry, archive)
    click.echo(f"Backed up {count} version(s) to {file}.", err=True)


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def restore(file: Path) -> None:
    """Fill an empty registry from a backup FILE.

    Artifacts can run code when opened, so restore only backups that you made.
    """
    from pincom.registry.backup import restore_backup

    with open_registry() as registry:
        count = restore_backup(registry, file)
    click.echo(f"Restored {count} version(s).", err=True)
