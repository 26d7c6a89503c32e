"""Figures with a bar or a cell for each class, member, feature or gene set."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from pincom.arrays import Floats
from pincom.report import tables
from pincom.report.canvas import BLUE, GUIDE, ORANGE, Chart, add_legend, chart, panels
from pincom.report.curve_figures import MOST_PANELS, largest_classes
from pincom.report.table import shortened
from pincom.schemas.enrichment import Enrichment
from pincom.schemas.evaluation import Evaluation

MOST_CLASSES = 60
_MOST_NUMBERED_CELLS = 30
_FEATURES_SHOWN, _SETS_SHOWN = 5, 40
_BAR = {"linewidth": 6, "solid_capstyle": "butt"}


def _bars(axes: Axes, names: Sequence[str], values: Sequence[float], colours: list[str]) -> None:
    axes.barh(range(len(names)), values, 0.7, color=colours)
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(max(len(names), 1) - 0.4, -0.6)
    axes.grid(False, axis="y")
    axes.tick_params(axis="y", length=0)


def _cells(axes: Axes, shades: Floats, colours: str, lowest: float, highest: float) -> None:
    edges = (np.arange(size + 1) - 0.5 for size in shades.shape[::-1])
    axes.pcolormesh(*edges, shades, cmap=colours, vmin=lowest, vmax=highest)
    axes.invert_yaxis()
    axes.grid(False)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def _write(axes: Axes, row: int, column: int, text: str, dark: bool, size: float) -> None:
    colour = "white" if dark else "black"
    axes.text(column, row, text, ha="center", va="center", color=colour, size=size, in_layout=False)


@chart
def reachable(evaluation: Evaluation) -> Chart:
    shown = [evaluation.classes[k] for k in largest_classes(evaluation, MOST_CLASSES)]
    shown.sort(key=lambda one: -one.reachable_precision)
    names = ["All classes together", *(f"{shortened(c.name, 40)} ({c.rows:,})" for c in shown)]
    values = [evaluation.reachable_precision, *(one.reachable_precision for one in shown)]
    figure, (axes,) = panels(1, 0.24 * len(names) + 0.3, width=8.5)
    _bars(axes, names, values, ["black", *[BLUE] * len(shown)])
    # Rounded down, so that asking for the figure shown gives calls.
    axes.bar_label(axes.containers[0], [f"{int(100 * v) / 100:.2f}" for v in values], padding=3)  # type: ignore[arg-type]
    axes.axvline(evaluation.precision, **GUIDE)
    axes.set(xlim=(0, 1.07), xlabel="Highest precision that the model can promise")
    return figure


@chart
def confusion(evaluation: Evaluation) -> Chart:
    counts, shown = np.array(evaluation.confusion), largest_classes(evaluation, MOST_CLASSES)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-9)
    names = [shortened(evaluation.classes[k].name, 32) for k in shown]
    rows, columns = ([*shown, -1] if last.any() else shown for last in (counts[-1], counts[:, -1]))
    counts, shares = counts[np.ix_(rows, columns)], shares[np.ix_(rows, columns)]
    side = min(2.4 + 0.4 * len(rows), 6.8) + 0.065 * max(map(len, names))
    figure, (axes,) = panels(1, side - 0.9, width=side + 1.3)
    _cells(axes, shares, "Blues", 0, 1)
    size = 9.0 if len(rows) <= 12 else 8.0 if len(rows) <= _MOST_NUMBERED_CELLS else 6.5
    across = [*names, tables.NO_CALL][: len(columns)]
    axes.set_xticks(range(len(columns)), across)
    if len(across) * max(map(len, across)) > 6 * side:
        for label in axes.get_xticklabels():
            label.set(rotation=50, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(len(rows)), [*names, tables.OTHER_LABEL][: len(rows)])
    axes.tick_params(labelsize=size)
    axes.set(xlabel="Predicted class", ylabel="True class")
    if len(rows) <= _MOST_NUMBERED_CELLS:
        for row, column in np.argwhere(counts.round() > 0).tolist():
            _write(axes, row, column, f"{counts[row, column]:.0f}", shares[row, column] > 0.6, size)
    figure.colorbar(axes.collections[0], shrink=0.7, label="Share of the true class")
    return figure


@chart
def contributions(evaluation: Evaluation) -> Chart:
    found = evaluation.contributions
    points = 100 * np.array([[one.accuracy, *one.recalls] for one in found])
    limit = max(float(np.abs(points).max()), 1.0)
    figure, (axes,) = panels(1, 0.36 * len(found) + 0.2, width=8.5)
    _cells(axes, points, "RdBu", -limit, limit)
    axes.set_xticks(range(points.shape[1]), ["all calls", *map(str, evaluation.precisions)])
    axes.set_yticks(range(len(found)), [shortened(one.member, 30) for one in found])
    axes.set_xlabel("Points of recall that PINCom loses without the member, at each precision")
    for (row, column), value in np.ndenumerate(points):
        text = f"{value:+.1f}" if abs(value) >= 0.05 else "0"
        _write(axes, row, column, text, abs(value) > 0.6 * limit, 9)
    return figure


@chart
def drivers(evaluation: Evaluation) -> Chart:
    shown = [evaluation.classes[k].name for k in largest_classes(evaluation, MOST_PANELS)]
    most = _FEATURES_SHOWN * (2 if len(shown) <= 3 else 1)
    figure, axes = panels(len(shown), 0.19 * most + 0.7, 3)
    figure.set_layout_engine("constrained", h_pad=0.09)
    for panel, name in zip(axes, shown, strict=True):
        own = [one for one in evaluation.drivers if one.class_name == name][:most]
        colours = [ORANGE if one.effect > 0 else BLUE for one in own]
        # The sign repeats what the colour says.
        names = [f"{shortened(one.feature, 20)} {'↑' if one.effect > 0 else '↓'}" for one in own]
        _bars(panel, names, [one.reliance for one in own], colours)
        panel.set_title(shortened(name, 30), fontsize=9.5)
        panel.tick_params(labelsize=8)
        panel.locator_params("x", nbins=3)
    figure.supxlabel("Log odds that the feature gives the class", fontsize=10)
    legend = [("↑ higher in the class", ORANGE), ("↓ lower in the class", BLUE)]
    add_legend(figure, [(name, _BAR | {"color": colour}) for name, colour in legend])
    return figure


@chart
def overlaps(enrichment: Enrichment) -> Chart:
    classes = len({one.predicted_class for one in enrichment.overlaps})
    best = tables.best_overlaps(enrichment, min(max(_SETS_SHOWN // classes, 1), 5))[:_SETS_SHOWN]
    figure, (axes,) = panels(1, 0.24 * len(best) + 0.3)
    names = [f"{shortened(one.predicted_class, 28)}: {shortened(one.gene_set, 55)}" for one in best]
    order = list(dict.fromkeys(one.predicted_class for one in best))
    colours = [(BLUE, ORANGE)[order.index(one.predicted_class) % 2] for one in best]
    _bars(axes, names, [-np.log10(max(one.fdr, 1e-300)) for one in best], colours)
    axes.axvline(-np.log10(0.05), **GUIDE)
    axes.tick_params(labelsize=8.5)
    axes.set_xlabel("-log10 of the false discovery rate")
    return figure
