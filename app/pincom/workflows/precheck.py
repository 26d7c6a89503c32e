"""Refuse at once the uploads whose fault shows quickly. The job checks everything again."""

from collections.abc import Callable
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from pincom.adaptation.difference import LEAST_ROWS, LEAST_SHARED_GENES
from pincom.arrays import dense
from pincom.artifacts.artifact import Artifact
from pincom.datasets.files import InputFiles, is_zip, open_bytes, zip_members
from pincom.datasets.labelled import open_table
from pincom.datasets.memberships import read_exclusive, read_pairs, wants_pairs
from pincom.datasets.query import file_query, open_query
from pincom.datasets.reading import identify
from pincom.schemas.options import BatchOptions, LabelOptions
from pincom.settings import MIB
from pincom.workflows.predict import Predictor

Check = Callable[[InputFiles, bool], None]
"""Raises what is wrong with the files. The flag says whether they are small enough to read."""

_SMALL_BYTES = 8 * MIB
_LEAST_MEMBER_BYTES = 2**16
_TEXT_FORMATS = {"table", "gct", "series matrix", "soft"}


def precheck(
    check: Check, isolated: Callable[[Callable[[], None]], None], files: InputFiles
) -> None:
    """Apply `check` where that is quick. `isolated` runs it in another process."""
    formats, size = set(), 0
    for path in filter(None, (files.table, files.labels, files.id_map, *files.for_pairs())):
        with files.reading(path):
            formats.add(identify(path))
            size += _unpacked_size(path)
    small = size <= _SMALL_BYTES
    if formats == {"table"} or (small and formats <= _TEXT_FORMATS):
        check(files, small)
    elif small:
        # A small binary file may claim any size, and other libraries' parsers can crash.
        isolated(partial(check, files, small))


def check_batch(artifact: Artifact, options: BatchOptions, files: InputFiles, small: bool) -> None:
    """Read, match and check the scale of all of a small file, or the start of a large one."""
    predictor = Predictor.load(artifact)
    finder = predictor.finder
    source = open_query(finder, files, options)
    merged = options.collapse or finder.recipe.collapse
    reshaped = merged or files.id_map or options.id_map_column or options.transpose
    # Such a matrix is read whole before its first block, as is one that may be transposed.
    if not small and (reshaped or not finder.suffices(finder.find(source.columns))):
        return
    if predictor.may_be_study(options) or options.align_cohort:
        # A study needs neither the scale nor most features, and adapting is the job's work.
        query = file_query(finder, source, files, options)
        with query.naming_errors():
            blocks = list(islice(query.blocks(), None if small else 1))
        known = ~np.isnan(dense(blocks[0].values[:LEAST_ROWS]))
        enough = not small or sum(len(block.ids) for block in blocks) >= LEAST_ROWS
        if options.align_cohort or (enough and known.any(axis=0).sum() >= LEAST_SHARED_GENES):
            return
        options = options.model_copy(update={"rows_alone": True})
    list(islice(predictor.of_file(files, options, source).checked_values(), None if small else 1))


def check_labelled(options: LabelOptions, files: InputFiles, small: bool) -> None:
    """Read a small matrix with its labels, or the header of a large one."""
    read = read_pairs if wants_pairs(files, options) else read_exclusive
    (read if small else open_table)(files, options)


def _unpacked_size(path: Path) -> int:
    """Counted only until it is no longer small. A crowd of tiny members is not small either."""
    size = 0
    for member in zip_members(path) if is_zip(path) else [None]:
        with open_bytes(path, member) as stream:
            size += max(len(stream.read(_SMALL_BYTES + 1)), _LEAST_MEMBER_BYTES)
        if size > _SMALL_BYTES:
            break
    return size
