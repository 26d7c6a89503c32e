"""`pincom keys`."""

from typing import get_args

import click

from pincom.cli.results import columns, minute, open_registry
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
