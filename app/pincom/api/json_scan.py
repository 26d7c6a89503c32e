"""Measure a large JSON body before it is parsed, and find where its long list can be cut.

A parser builds every object before anything is checked, at up to a hundred times the size of the
text and without giving up the GIL. This pass builds nothing and holds no lock. It only counts, so
the parser still judges every byte.
"""

from typing import Annotated

import numpy as np
from numba import types
from numpy.typing import NDArray

from pincom.api.parsing import MOST_FIELDS, PIECE_BYTES, Capacity, JsonPath, LongList, misplaced
from pincom.arrays import Ints
from pincom.model.jit import kernel

_Text = Annotated[NDArray[np.uint8], types.Array(types.uint8, 1, "C", readonly=True)]

_QUOTE, _BACKSLASH, _COMMA, _OPEN_LIST, _CLOSE_LIST, _OPEN_OBJECT, _CLOSE_OBJECT = b'"\\,[]{}'
_SHORT_LIST, _MOST_OTHER_ITEMS = 500, 2000


def find_long_list(
    content: bytes, length: int, path: JsonPath, capacity: Capacity
) -> LongList | None:
    """Scan the JSON in the first `length` bytes, whose rows are at `path`, or refuse it."""
    text = np.frombuffer(content, np.uint8, length)
    cuts, entries, largest_entry, other_items = _scan(text, len(path) + 1, PIECE_BYTES)
    if other_items > _MOST_OTHER_ITEMS:
        raise misplaced(path)
    capacity.check_names(largest_entry - MOST_FIELDS)
    return LongList(cuts.tolist(), entries) if len(cuts) else None


@kernel
def _scan(text: _Text, list_depth: int, piece_bytes: int) -> tuple[Ints, int, int, int]:
    """The long list's cuts, its entries, the items in its largest entry, and the items outside it.

    An item is a comma or an opening bracket, so about one value. The long list is the first at
    `list_depth` that is not short. Without one, there are no cuts.
    """
    cuts = np.empty(len(text) // piece_bytes + 2, np.int64)
    n_cuts = depth = items = before_list = before_entry = in_list = entries = largest = 0
    inside, at = False, -1
    while (at := at + 1) < len(text):
        byte = text[at]
        if byte == _QUOTE:
            at += 1
            while at < len(text) and text[at] != _QUOTE:
                at += 2 if text[at] == _BACKSLASH else 1
        elif byte == _COMMA:
            items += 1
            if inside and depth == list_depth:
                entries += 1
                largest, before_entry = max(largest, items - before_entry), items
                if at - cuts[n_cuts - 1] > piece_bytes:
                    cuts[n_cuts] = at
                    n_cuts += 1
        elif byte in (_OPEN_LIST, _OPEN_OBJECT):
            items, depth = items + 1, depth + 1
            if byte == _OPEN_LIST and depth == list_depth and not (inside or in_list):
                cuts[0], before_list, before_entry = at, items, items
                inside, n_cuts, entries = True, 1, 1
        elif byte in (_CLOSE_LIST, _CLOSE_OBJECT):
            depth -= 1
            if inside and depth < list_depth:
                inside = False
                if items - before_list > _SHORT_LIST:
                    in_list, cuts[n_cuts] = items - before_list, at
                    largest = max(largest, items - before_entry)
    if inside:
        in_list, cuts[n_cuts] = items - before_list, len(text)
    if not in_list:
        return cuts[:0], 0, 0, items
    return cuts[: n_cuts + 1], entries, largest, items - in_list
