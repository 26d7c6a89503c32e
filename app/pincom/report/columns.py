"""Rows of text in aligned columns, for a terminal."""

from collections.abc import Container, Sequence


def aligned(rows: Sequence[Sequence[str]], right: Container[int] = ()) -> list[str]:
    """One line for each row. The columns numbered in `right` are aligned to the right.

    >>> aligned([["name", "rows"], ["pbmc68k", "700"]], right=[1])
    ['name     rows', 'pbmc68k   700']
    """
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(
            cell.rjust(widths[at]) if at in right else cell.ljust(widths[at])
            for at, cell in enumerate(row)
        ).rstrip()
        for row in rows
    ]
