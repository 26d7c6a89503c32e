"""`pincom backup` and `pincom restore`."""

from pathlib import Path

import click

from pincom import outputs
from pincom.cli.output_checks import check_outputs
from pincom.cli.results import check_not_on_terminal, open_registry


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
