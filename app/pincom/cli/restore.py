"""`pincom restore`."""

from pathlib import Path

import click

from pincom.cli.records import open_registry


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
