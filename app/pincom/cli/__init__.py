"""The `pincom` command. Its subcommands are in the modules beside this one."""

import atexit
import gc
import sys
from importlib import import_module
from typing import Any, cast

import click

from pincom.errors import PincomError
from pincom.outputs import OutputError

_COMMANDS = {
    "admin": ("backup", "keys", "restore"),
    "evaluate": ("compare", "enrich", "evaluate", "report"),
    "models": ("models",),
    "predict": ("adapt", "candidates", "predict"),
    "serve": ("demo", "serve", "worker"),
    "train": ("inspect", "train"),
}
_MODULES = {name: module for module, names in _COMMANDS.items() for name in names}


class _Commands(click.Group):
    """Imports a command only when it is asked for, and shows errors without a traceback."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        module = import_module(f"{__name__}.{_MODULES[cmd_name]}")
        return cast(click.Command, getattr(module, cmd_name))

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except PincomError as error:
            if isinstance(error, OutputError) and error.__cause__:
                # Libraries flush their abandoned files as they are collected, and fail again.
                sys.unraisablehook = lambda _: None
            raise click.ClickException(str(error)) from error
        except BrokenPipeError:
            # click ends quietly when the reader, such as `head`, has seen enough.
            raise
        except OSError as error:
            where = f"{error.filename}: " if error.filename else ""
            raise click.ClickException(f"{where}{error.strerror or error}.") from error
        except MemoryError as error:
            raise click.ClickException(
                "This machine ran out of memory. Use fewer rows or features, or a larger machine."
            ) from error


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="pincom")
def main() -> None:
    """Classify genes, tumours and cells from expression data at the precision you ask for.

    New here? Run `pincom demo`.
    """
    # Collecting among the libraries' objects, as they load and again at exit, frees nothing and
    # takes a fifth of a short command's time.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
