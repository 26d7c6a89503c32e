"""What commands share: flags made from option models, input files, and a progress bar."""

import functools
import shutil
import sys
import threading
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from types import NoneType, UnionType
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, get_args, get_origin

import click
from pydantic import BaseModel, ValidationError
from pydantic.fields import FieldInfo

from pincom import outputs
from pincom.cli.output_checks import tidy_when_stopped
from pincom.progress import STARTING, Progress
from pincom.schemas.options import ReadOptions

if TYPE_CHECKING:
    from pincom.datasets.files import InputFiles

Command = Callable[..., Any]

_QUIET_SECONDS = 5.0

table_argument = click.argument("table", type=click.Path(path_type=Path, allow_dash=True))
labels_option = click.option(
    "--labels",
    type=click.Path(path_type=Path),
    help="A sample sheet, CLS, GEO series matrix, GMT or GAF.",
)
id_map_option = click.option(
    "--id-map",
    metavar="FILE|COLUMN",
    help="Translate ids with a platform annotation, two columns, or the matrix's own column.",
)


def gene_options(command: Command) -> Command:
    """Give a command --hierarchy, --network and --source, and pass them to it as `more`."""

    @functools.wraps(command)
    def with_files(
        hierarchy: Path | None, network: Path | None, source: list[str], **given: Any
    ) -> Any:
        sources = {
            name: Path(path).expanduser()
            for name, _, path in (one.partition("=") for one in source)
        }
        if len(sources) < len(source) or not all(one.partition("=")[2] for one in source):
            raise click.UsageError(
                "Write each --source as NAME=TABLE, with a name of its own: --source protein=p.csv."
            )
        return command(more=MoreFiles(hierarchy, network, sources), **given)

    file = click.Path(path_type=Path)
    for option in (
        click.option(
            "--source",
            multiple=True,
            metavar="NAME=TABLE",
            help="Another matrix of the same genes, joined by id; repeat for each.",
        ),
        click.option(
            "--network", type=file, help="Links between genes: two ids and an optional weight."
        ),
        click.option(
            "--hierarchy",
            type=file,
            help="The classes' parents: `parent` and `child` columns, OBO, or a dotted GMT.",
        ),
    ):
        with_files = option(with_files)
    return with_files


class MoreFiles(NamedTuple):
    """The files that only a model with many classes a row takes."""

    hierarchy: Path | None
    network: Path | None
    sources: dict[str, Path]

    def paths(self) -> list[Path | None]:
        return [self.hierarchy, self.network, *self.sources.values()]

    def beside(self, files: InputFiles) -> InputFiles:
        names = dict(files.names)
        hierarchy, network = (path and rereadable(path, names) for path in self[:2])
        sources = {name: rereadable(path, names) for name, path in self.sources.items()}
        return replace(files, names=names, hierarchy=hierarchy, network=network, sources=sources)


def flags_of(model: type[BaseModel], exclude: Collection[str] = ()) -> Callable[[Command], Command]:
    """Give a command one flag for each field of `model`, and pass it the result as `options`."""
    fields = {name: field for name, field in model.model_fields.items() if name not in exclude}

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def with_options(*arguments: Any, **keywords: Any) -> Any:
            flags = {name: keywords.pop(name) for name in fields}
            given = {
                name: list(value) if isinstance(value, tuple) else value
                for name, value in flags.items()
                if value is not None and value != ()
            }
            return command(*arguments, options=_validated(model, given), **keywords)

        decorated: Command = with_options
        for name, field in reversed(fields.items()):
            decorated = _flag(name, field)(decorated)
        return decorated

    return decorate


def _flag(name: str, field: FieldInfo) -> Callable[[Command], Command]:
    flag = _flag_name(field.alias or name)
    kind: Any = field.annotation
    if isinstance(kind, UnionType):
        kind = next(option for option in get_args(kind) if option is not NoneType)
    # The defaults stay with the model, which then knows which fields were given.
    shown = "" if field.default in (None, []) or kind is bool else f"[default: {field.default}]"
    settings: dict[str, Any] = {"help": f"{field.description or ''}  {shown}".strip()}
    if kind is bool:
        both = flag if field.default is False else f"{flag}/--no-{flag[2:]}"
        return click.option(both, name, is_flag=True, default=None, **settings)
    if get_origin(kind) is list:
        return click.option(flag, name, multiple=True, **settings)
    if get_origin(kind) is Literal:
        kind = click.Choice(get_args(kind), case_sensitive=False)
    return click.option(flag, name, type=kind, **settings)


def _flag_name(name: object) -> str:
    return f"--{name}".replace("_", "-")


def _validated(model: type[BaseModel], given: dict[str, Any]) -> BaseModel:
    try:
        return model(**given)
    except ValidationError as error:
        problems = [
            "".join(f"{_flag_name(name)}: " for name in one["loc"][:1])
            + one["msg"].removeprefix("Value error, ")
            for one in error.errors()
        ]
        raise click.UsageError("; ".join(problems) + ".") from error


def refuse_flags(names: Collection[str], why: str) -> None:
    """Refuse the flags of these fields, which would change nothing."""
    if names:
        raise click.UsageError(f"{', '.join(map(_flag_name, sorted(names)))} {why}")


def input_files[Options: ReadOptions](
    table: Path, options: Options, labels: Path | None = None, id_map: str | None = None
) -> tuple[InputFiles, Options]:
    """The files that the arguments name. An `id_map` that is no file is a column of the matrix."""
    from pincom.datasets.files import InputFiles

    if id_map is not None and (Path(id_map).is_dir() or not Path(id_map).exists()):
        if options.id_map_column not in (None, id_map):
            raise click.UsageError(
                f"--id-map-column picks a column of the --id-map file, and there is no file "
                f"{id_map!r}. Check the path."
            )
        options, id_map = options.model_copy(update={"id_map_column": id_map}), None
    names: dict[Path, str] = {}
    return InputFiles(
        rereadable(table, names),
        labels and rereadable(labels, names),
        rereadable(Path(id_map), names) if id_map else None,
        names,
    ), options


def rereadable(path: Path, names: dict[Path, str]) -> Path:
    """The file itself or, for a pipe, a copy that lasts until the command ends.

    `names` learns what to call the copy.
    """
    if path != Path("-") and not path.is_fifo():
        return path
    name = "standard input" if path == Path("-") else str(path)
    if name in names.values():
        raise click.UsageError(f"Two inputs come from {name}. Give one of them as a file.")
    context = click.get_current_context()
    context.with_resource(tidy_when_stopped())
    copy = context.with_resource(outputs.temporary_folder()) / "input"
    with (
        click.open_file(path, "rb") as stream,
        outputs.explained(f"a copy of {name}", copy.parents[1]),
        copy.open("wb") as file,
    ):
        shutil.copyfileobj(stream, file)
    names[copy] = name
    return copy


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A callback that shows the progress, and explains a slow start."""
    notice = "Still starting: the first run after installing compiles for about half a minute."
    timer = threading.Timer(_QUIET_SECONDS, click.echo, [notice], {"err": True})

    def report(stage: str, done: int, total: int) -> None:
        if stage == STARTING:
            timer.start()
            return
        if timer.is_alive():
            timer.cancel()
        show(stage, done, total)

    try:
        with _progress_display() as show:
            yield report
    finally:
        timer.cancel()


@contextmanager
def _progress_display() -> Iterator[Progress]:
    """A bar on a terminal, and elsewhere a line now and then."""
    if not sys.stderr.isatty():
        yield _progress_lines()
        return
    from tqdm import tqdm

    with tqdm(leave=False, unit="", dynamic_ncols=True) as bar:

        def show(stage: str, done: int, total: int) -> None:
            if bar.desc != stage:
                bar.set_description_str(stage, refresh=False)
                bar.reset()
            bar.total = total or None
            bar.update(done - bar.n)

        yield show


def _progress_lines() -> Progress:
    last_stage, last_time = "", 0.0

    def show(stage: str, done: int, total: int) -> None:
        nonlocal last_stage, last_time
        if stage != last_stage or time.monotonic() > last_time + _QUIET_SECONDS:
            last_stage, last_time = stage, time.monotonic()
            click.echo(f"{stage}: {done:,} of {total:,}" if total else f"{stage}...", err=True)

    return show
