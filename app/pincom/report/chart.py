"""What all figures share: colours, a grid of panels, a legend, and export as SVG."""

import io
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import wraps
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path

from pincom.report.table import percent, shortened

Style = dict[str, Any]
Legend = Sequence[tuple[str, Style]]

WIDTH = 10.0
LEGEND_ROW = 0.21
_FONT_SIZE = 9.5
# Okabe and Ito's colours. Dashes differ too, so that no line is known by its colour alone.
BLUE, ORANGE, GREY = "#0072B2", "#E69F00", "#777777"
_COLOURS = (BLUE, ORANGE, "#009E73", "#CC79A7", "#56B4E9", "#D55E00", GREY)
_DASHES = ("-", (0, (5, 1.5)), (0, (1.2, 1.2)), (0, (5, 1.5, 1.2, 1.5)))
LEADING: Style = {"color": "black", "linewidth": 2.3, "zorder": 3}
GUIDE: Style = {"color": GREY, "linewidth": 1, "linestyle": ":"}

_SETTINGS: Any = {
    "font.size": _FONT_SIZE,
    "axes.titlesize": 10,
    "axes.titley": 1.0,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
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


def chart[**Arguments](draw: Callable[Arguments, Chart]) -> Callable[Arguments, Chart]:
    """Draw in the report's style."""

    @wraps(draw)
    def styled(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Chart:
        with _styled():
            return draw(*arguments, **keywords)

    return styled


@dataclass(frozen=True)
class Margins:
    """Room in inches around the panels, and between them.

    Matplotlib can work this out, but doing so takes longer than drawing the figure.
    """

    left: float = 0.75
    bottom: float = 0.55
    right: float = 0.2
    top: float = 0.3
    across: float = 0.35
    down: float = 0.38


def panels(
    count: int,
    height: float,
    columns: int | None = None,
    width: float = WIDTH,
    legend: Legend = (),
    margins: Margins | None = None,
    **shared: Any,
) -> tuple[Chart, list[Axes]]:
    """A grid under its legend. `height` is one panel's and `width` the figure's, in inches."""
    room, columns = margins or Margins(), min(columns or count, count)
    rows = -(-count // columns)
    figure = Chart()
    top = room.top + _add_legend(figure, legend, width)
    tall = top + rows * height + (rows - 1) * room.down + room.bottom
    wide = (width - room.left - room.right - (columns - 1) * room.across) / columns
    figure.set_size_inches(width, tall)
    figure.subplots_adjust(
        *(room.left / width, room.bottom / tall, 1 - room.right / width, 1 - top / tall),
        *(room.across / wide, room.down / height),
    )
    axes = list(figure.subplots(rows, columns, squeeze=False, **shared).flat)
    for place in range(count, len(axes)):
        axes[place].remove()
        axes[place - columns].tick_params(labelbottom=True)
    return figure, axes[:count]


def text_width(texts: Iterable[str], size: float = _FONT_SIZE) -> float:
    """That of the widest, in inches. Only the longest few are measured."""
    font, longest = FontProperties(size=size), sorted(texts, key=len)[-8:]
    measured = (text_to_path.get_text_width_height_descent(text, font, False) for text in longest)
    return 1.05 * max((sizes[0] for sizes in measured), default=0) / 72


def in_percent(*every: Axis) -> None:
    for axis in every:
        axis.set_major_formatter(lambda share, _: percent(share))


def line_style(place: int) -> Style:
    dashes = _DASHES[place % len(_DASHES)]
    return {"color": _COLOURS[place % len(_COLOURS)], "linestyle": dashes, "linewidth": 1.5}


def _add_legend(figure: Chart, entries: Legend, width: float) -> float:
    """Returns the height that it takes."""
    if not entries:
        return 0.0
    handles = [Line2D([], [], **style) for _, style in entries]
    names = [shortened(name, 30) for name, _ in entries]
    rows = -(-len(names) // max(1, int(width / (text_width(names) + 0.8))))
    figure.legend(handles, names, loc="upper center", ncols=-(-len(names) // rows), handlelength=3)
    return 0.1 + rows * LEGEND_ROW
