"""Refuse at once the uploads whose fault shows quickly. The job checks everything again."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path

from anyio import from_thread, move_on_after

from pincom.api.apart import Apart
from pincom.artifacts.artifact import Artifact
from pincom.datasets.files import InputFiles, is_zip, open_bytes, zip_members
from pincom.datasets.labelled import open_table, read_labelled
from pincom.datasets.reading import identify, open_matrix
from pincom.errors import UnavailableError
from pincom.prediction.cache import load_predictor
from pincom.prediction.ledger import Ledger
from pincom.prediction.query import prepare_query, request_for
from pincom.schemas.options import BatchOptions, LabelOptions
from pincom.settings import MIB

Check = Callable[[InputFiles, bool], None]
"""Raises what is wrong with the files. The flag says whether they are small enough to read."""

_SMALL_BYTES = 8 * MIB
_LEAST_MEMBER_BYTES = 2**16
_TEXT_FORMATS = {"table", "gct", "series matrix", "soft"}
_APART_SECONDS = 20


def screen(check: Check, files: InputFiles, apart: Apart) -> None:
    """Call this from a thread of the server."""
    formats, size = set(), 0
    for path in filter(None, (files.table, files.labels, files.id_map)):
        with files.reading(path):
            formats.add(identify(path))
            size += _unpacked_size(path)
    small = size <= _SMALL_BYTES
    if formats == {"table"} or (small and formats <= _TEXT_FORMATS):
        check(files, small)
    elif small:
        from_thread.run(_check_apart, partial(check, files, small), apart)


def check_batch(artifact: Artifact, options: BatchOptions, files: InputFiles, small: bool) -> None:
    """Read, match and check the scale of all of a small file, or the start of a large one."""
    predictor = load_predictor(artifact)
    with files.reading(files.table):
        source = open_matrix(files.table, request_for(predictor, options))
    if not small:
        finder, merged = predictor.features, options.collapse or predictor.recipe.collapse
        reshaped = merged or files.id_map or options.id_map_column or options.transpose
        # Such a matrix is read whole before its first block, as is one that may be transposed.
        if reshaped or not finder.suffices(finder.find(source.columns)):
            return
    query, ledger = prepare_query(predictor, source, files, options), Ledger(predictor, options)
    with files.reading(files.table):
        for block in islice(query.blocks(), None if small else 1):
            # Aligning a cohort replaces the check of scale, and takes all rows at once.
            if not options.align_cohort:
                ledger.admit(block.values)


def check_labelled(options: LabelOptions, files: InputFiles, small: bool) -> None:
    """Read a small matrix with its labels, or the header of a large one."""
    (read_labelled if small else open_table)(files, options)


async def _check_apart(check: Callable[[], None], apart: Apart) -> None:
    """A small binary file may claim any size, and other libraries' parsers can crash."""
    with suppress(UnavailableError), move_on_after(_APART_SECONDS):
        await apart.run(check)


def _unpacked_size(path: Path) -> int:
    """Counted only until it is no longer small. A crowd of tiny members is not small either."""
    size = 0
    for member in zip_members(path) if is_zip(path) else [None]:
        with open_bytes(path, member) as stream:
            size += max(len(stream.read(_SMALL_BYTES + 1)), _LEAST_MEMBER_BYTES)
        if size > _SMALL_BYTES:
            break
    return size
