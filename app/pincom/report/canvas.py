"""What all figures share: colours, a grid of panels, a legend, and export as SVG."""

import io
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import wraps
from typing import Any, ParamSpec

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from pincom.report.table import shortened

Arguments = ParamSpec("Arguments")
Style = dict[str, Any]

WIDTH = 10.0
# Okabe and Ito's colours. Dashes differ too, so that no line is known by its colour alone.
BLUE, ORANGE, GREY = "#0072B2", "#E69F00", "#777777"
_COLOURS = (BLUE, ORANGE, "#009E73", "#CC79A7", "#56B4E9", "#D55E00", GREY)
_DASHES = ("-", (0, (5, 1.5)), (0, (1.2, 1.2)), (0, (5, 1.5, 1.2, 1.5)))
LEADING: Style = {"color": "black", "linewidth": 2.3, "zorder": 3}
GUIDE: Style = {"color": GREY, "linewidth": 1, "linestyle": ":"}

_SETTINGS: Any = {
    "font.size": 9.5,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#e8e8e8",
    "legend.frameon": False,
    "text.parse_math": False,  # a class may be called "$5 to $10"
    "svg.fonttype": "none",
    "svg.hashsalt": "pincom",
}
# Matplotlib's settings are global, and a server draws from several threads.
_DRAWING = threading.RLock()


@contextmanager
def _styled() -> Iterator[None]:
    with _DRAWING, matplotlib.rc_context(_SETTINGS), warnings.catch_warnings():
        # Text stays text in the SVG, so the reader's own fonts supply what ours lacks.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


class Chart(Figure):
    """A Matplotlib figure that a notebook shows without pyplot."""

    def svg(self) -> str:
        with _styled(), io.StringIO() as text:
            self.savefig(text, format="svg", metadata=dict.fromkeys(("Date", "Creator")))
            return text.getvalue()

    def _repr_svg_(self) -> str:
        return self.svg()


def chart(draw: Callable[Arguments, Chart]) -> Callable[Arguments, Chart]:
    """Draw in the report's style."""

    @wraps(draw)
    def styled(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Chart:
        with _styled():
            return draw(*arguments, **keywords)

    return styled


def panels(
    count: int, height: float, columns: int | None = None, width: float = WIDTH, **shared: Any
) -> tuple[Chart, list[Axes]]:
    """`height` is that of one row of panels, in inches."""
    columns = min(columns or count, count)
    rows = -(-count // columns)
    figure = Chart(figsize=(width, rows * height + 0.7), layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, **shared).flat)
    for place in range(count, len(axes)):
        axes[place].remove()
        axes[place - columns].tick_params(labelbottom=True)
    return figure, axes[:count]


def line_style(place: int) -> Style:
    dashes = _DASHES[place % len(_DASHES)]
    return {"color": _COLOURS[place % len(_COLOURS)], "linestyle": dashes, "linewidth": 1.5}


def add_legend(figure: Chart, entries: Sequence[tuple[str, Style]]) -> None:
    handles = [Line2D([], [], **style) for _, style in entries]
    names = [shortened(name, 30) for name, _ in entries]
    columns = max(1, int(figure.get_figwidth() * 12 / (max(map(len, names)) + 7)))
    rows = -(-len(names) // columns)
    figure.legend(
        handles, names, loc="outside upper center", ncols=-(-len(names) // rows), handlelength=3
    )
