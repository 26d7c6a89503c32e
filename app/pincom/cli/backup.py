"""`pincom backup`."""

from pathlib import Path

import click

from pincom.cli.records import open_registry


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
def backup(file: Path) -> None:
    """Write all versions, history, keys and feedback to one zip FILE."""
    from pincom.registry.backup import write_backup

    with open_registry() as registry:
        count = write_backup(registry, file)
    click.echo(f"Backed up {count} version(s) to {file}.", err=True)
