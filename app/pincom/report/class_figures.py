"""Figures with a bar or a cell for each class, member, feature or gene set."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from pincom.arrays import Floats
from pincom.report import tables
from pincom.report.canvas import (
    BLUE,
    GUIDE,
    ORANGE,
    WIDTH,
    Chart,
    Margins,
    chart,
    in_percent,
    panels,
    text_width,
)
from pincom.report.curve_figures import MOST_PANELS, largest_classes
from pincom.report.table import percent, shortened
from pincom.schemas.card import rounded_down
from pincom.schemas.enrichment import Enrichment
from pincom.schemas.evaluation import Driver, Evaluation

MOST_CLASSES = 60
_MOST_NUMBERED_CELLS = 30
_FEATURES_SHOWN, _SETS_SHOWN = 5, 40
_BAR = {"linewidth": 6, "solid_capstyle": "butt"}


def _bars(
    names: Sequence[str], values: Sequence[float], colours: list[str], width: float
) -> tuple[Chart, Axes]:
    room = Margins(left=text_width(names) + 0.2, top=0.1)
    figure, (axes,) = panels(1, 0.24 * len(names) + 0.1, width=width, margins=room)
    axes.barh(range(len(names)), values, 0.7, color=colours)
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.grid(False, axis="y")
    axes.tick_params(axis="y", length=0)
    return figure, axes


def _cells(axes: Axes, shades: Floats, colours: str, lowest: float, highest: float) -> None:
    edges = (np.arange(size + 1) - 0.5 for size in shades.shape[::-1])
    axes.pcolormesh(*edges, shades, cmap=colours, vmin=lowest, vmax=highest)
    axes.invert_yaxis()
    axes.grid(False)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def _write(axes: Axes, row: int, column: int, text: str, dark: bool, size: float) -> None:
    colour = "white" if dark else "black"
    axes.text(column, row, text, ha="center", va="center", color=colour, size=size)


@chart
def reachable(evaluation: Evaluation) -> Chart:
    shown = [evaluation.classes[k] for k in largest_classes(evaluation, MOST_CLASSES)]
    shown.sort(key=lambda one: -one.reachable_precision)
    names = ["All classes together", *(f"{shortened(c.name, 40)} ({c.rows:,})" for c in shown)]
    values = [evaluation.reachable_precision, *(one.reachable_precision for one in shown)]
    figure, axes = _bars(names, values, ["black", *[BLUE] * len(shown)], 8.5)
    for place, value in enumerate(values):
        axes.text(value + 0.01, place, percent(rounded_down(value)), va="center")
    in_percent(axes.xaxis)
    axes.axvline(evaluation.precision, **GUIDE)
    axes.set(xlim=(0, 1.09), xlabel="Highest precision that the model can promise")
    return figure


@chart
def confusion(evaluation: Evaluation) -> Chart:
    counts, shown = np.array(evaluation.confusion), largest_classes(evaluation, MOST_CLASSES)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-9)
    names = [shortened(evaluation.classes[k].name, 32) for k in shown]
    rows, columns = ([*shown, -1] if last.any() else shown for last in (counts[-1], counts[:, -1]))
    counts, shares = counts[np.ix_(rows, columns)], shares[np.ix_(rows, columns)]
    size = 9.0 if len(rows) <= 12 else 8.0 if len(rows) <= _MOST_NUMBERED_CELLS else 6.5
    across = [*names, tables.NO_CALL][: len(columns)]
    down = [*names, tables.OTHER_LABEL][: len(rows)]
    figure, axes = _square(across, down, size)
    _cells(axes, shares, "Blues", 0, 1)
    axes.set(xlabel="Predicted class", ylabel="True class")
    if len(rows) <= _MOST_NUMBERED_CELLS:
        for row, column in np.argwhere(counts.round() > 0).tolist():
            _write(axes, row, column, f"{counts[row, column]:.0f}", shares[row, column] > 0.6, size)
    scale = axes.inset_axes((1.03, 0.15, 0.03, 0.7))
    figure.colorbar(axes.collections[0], scale, label="Share of the true class")
    in_percent(scale.yaxis)
    return figure


def _square(across: list[str], down: list[str], size: float) -> tuple[Chart, Axes]:
    """A panel with names along two sides, slanted below where they would not fit side by side."""
    side, widest = min(1.6 + 0.4 * len(down), 6.2), text_width(across, size)
    slanted = len(across) * (widest + 0.08) > side
    left = text_width(down, size) + 0.45
    room = Margins(left, 0.55 + 0.77 * widest * slanted, right=1.25, top=0.1)
    figure, (axes,) = panels(1, side, width=left + side + room.right, margins=room)
    slant = {"rotation": 50, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
    axes.set_xticks(range(len(across)), across, minor=False, size=size, **slant)
    axes.set_yticks(range(len(down)), down, size=size)
    return figure, axes


@chart
def contributions(evaluation: Evaluation) -> Chart:
    found = evaluation.contributions
    points = 100 * np.array([[one.accuracy, *one.recalls] for one in found])
    limit = max(float(np.abs(points).max()), 1.0)
    names = [shortened(one.member, 30) for one in found]
    room = Margins(left=text_width(names) + 0.2, top=0.1)
    figure, (axes,) = panels(1, 0.36 * len(found), width=8.5, margins=room)
    _cells(axes, points, "RdBu", -limit, limit)
    axes.set_xticks(range(points.shape[1]), ["all calls", *map(percent, evaluation.precisions)])
    axes.set_yticks(range(len(found)), names)
    axes.set_xlabel("Points of recall that PINCom loses without the member, at each precision")
    for (row, column), value in np.ndenumerate(points):
        text = f"{value:+.1f}" if abs(value) >= 0.05 else "0"
        _write(axes, row, column, text, abs(value) > 0.6 * limit, 9)
    return figure


@chart
def drivers(evaluation: Evaluation) -> Chart:
    shown = [evaluation.classes[k].name for k in largest_classes(evaluation, MOST_PANELS)]
    most = _FEATURES_SHOWN * (2 if len(shown) <= 3 else 1)
    columns = min(len(shown), 3)
    lines = -(-len(shown) // columns) * (most + 2)
    legend = [
        (name, _BAR | {"color": colour})
        for name, colour in (("↑ higher in the class", ORANGE), ("↓ lower in the class", BLUE))
    ]
    # One panel, whose units are a class across and a line down: thirty would be slow to draw.
    room = Margins(left=0.1, bottom=0, right=0.1, top=0)
    figure, (axes,) = panels(
        1, 0.19 * lines, width=WIDTH * columns / 3, legend=legend, margins=room
    )
    axes.set(xlim=(0, columns), ylim=(lines - 1, -1))
    axes.set_axis_off()
    for place, name in enumerate(shown):
        left, top = place % columns, place // columns * (most + 2)
        axes.text(left + 0.5, top, shortened(name, 36), ha="center", va="center", weight="bold")
        own = [one for one in evaluation.drivers if one.class_name == name][:most]
        for line, one in enumerate(own, top + 1):
            _driver_bar(axes, one, left + 0.48, line, 0.38 * one.reliance / own[0].reliance)
    return figure


def _driver_bar(axes: Axes, driver: Driver, left: float, line: int, length: float) -> None:
    # The sign repeats what the colour says.
    sign, colour = ("↑", ORANGE) if driver.effect > 0 else ("↓", BLUE)
    name = f"{shortened(driver.feature, 20)} {sign}"
    axes.text(left - 0.01, line, name, ha="right", va="center", size=8)
    axes.add_artist(Rectangle((left, line - 0.35), length, 0.7, facecolor=colour))
    axes.text(left + length + 0.01, line, f"{driver.reliance:.2f}", va="center", size=8)


@chart
def overlaps(enrichment: Enrichment) -> Chart:
    classes = len({one.predicted_class for one in enrichment.overlaps})
    best = tables.best_overlaps(enrichment, min(max(_SETS_SHOWN // classes, 1), 5))[:_SETS_SHOWN]
    names = [f"{shortened(one.predicted_class, 28)}: {shortened(one.gene_set, 55)}" for one in best]
    order = list(dict.fromkeys(one.predicted_class for one in best))
    colours = [(BLUE, ORANGE)[order.index(one.predicted_class) % 2] for one in best]
    figure, axes = _bars(names, [-np.log10(max(one.fdr, 1e-300)) for one in best], colours, WIDTH)
    axes.axvline(-np.log10(0.05), **GUIDE)
    axes.set_xlabel("-log10 of the false discovery rate")
    return figure
