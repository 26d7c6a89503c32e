"""The report's figures: curves of precision and recall, then bars and heat maps."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from pincom.arrays import Floats
from pincom.report import tables
from pincom.report.chart import (
    BLUE,
    GUIDE,
    LEADING,
    LEGEND_ROW,
    ORANGE,
    WIDTH,
    Chart,
    Legend,
    Margins,
    Style,
    chart,
    in_percent,
    line_style,
    panels,
    text_width,
)
from pincom.report.table import percent, shortened
from pincom.schemas.card import rounded_down
from pincom.schemas.enrichment import Enrichment
from pincom.schemas.evaluation import Driver, Evaluation, MethodResult, Unlabelled
from pincom.schemas.method_study import MethodStudy

MOST_PANELS, MOST_CLASSES = 30, 60
_MOST_NUMBERED_CELLS = 30
_FEATURES_SHOWN, _SETS_SHOWN = 5, 40
_BAR = {"linewidth": 6, "solid_capstyle": "butt"}
_RIGHT_EDGE = 1.01


def _styles(evaluation: Evaluation) -> list[tuple[MethodResult, Style]]:
    """PINCom and the members. Each keeps its style from figure to figure."""
    pincom, *members = (one for one in evaluation.methods if one.role != "comparator")
    return [(pincom, LEADING), *((one, line_style(at)) for at, one in enumerate(members))]


def _named(styled: Sequence[tuple[MethodResult, Style]]) -> Legend:
    return [(method.name, style) for method, style in styled]


def _draw(axes: Axes, precision: list[float], recall: list[float], style: Style) -> None:
    # The dot marks all calls, and is all there is of a curve whose score ranks nothing.
    axes.plot(precision, recall, marker="o", markersize=4, markevery=[0] if recall else [], **style)


def _finish(axes: Sequence[Axes], titles: Sequence[str], prefix: str = "") -> None:
    left = min(axes[0].get_xlim()[0], 0.9)
    for one, title in zip(axes, titles, strict=True):
        one.set(title=title, xlabel=f"{prefix}precision".capitalize())
    axes[0].set(ylabel=f"{prefix}recall".capitalize(), xlim=(max(left, -0.02), _RIGHT_EDGE))
    axes[0].set_ylim(bottom=0)
    in_percent(axes[0].xaxis, axes[0].yaxis)


def _label_below(figure: Chart, text: str) -> None:
    figure.supxlabel(text, y=0.08 / figure.get_figheight(), fontsize=10)


def _largest_classes(evaluation: Evaluation, most: int) -> list[int]:
    sizes = [one.rows for one in evaluation.classes]
    return sorted(sorted(range(len(sizes)), key=lambda k: -sizes[k])[:most])


@chart
def promise(evaluation: Evaluation) -> Chart:
    styles: list[Style] = [line_style(at) | {"marker": "os"[at], "markersize": 4} for at in (0, 1)]
    legend = list(zip(("Overall", "Per class", "Delivered = asked"), [*styles, GUIDE], strict=True))
    room = Margins(top=0.1, across=0.9)
    figure, (left, right) = panels(2, 3.1, legend=legend, margins=room, sharex=True)
    series = (evaluation.delivered, evaluation.delivered_per_class)
    for points, style in zip(series, styles, strict=True):
        made = [one for one in points if one.precision is not None]
        left.plot([one.asked for one in made], [one.precision or 0 for one in made], **style)
        right.plot([one.asked for one in points], [one.recall for one in points], **style)
    left.plot([0.5, 1], [0.5, 1], **GUIDE)
    left.set(xlabel="Precision asked", ylabel="Precision delivered")
    right.set(xlabel="Precision asked", ylabel="Recall")
    right.set_ylim(0, max(1.03 * right.get_ylim()[1], 0.05))
    in_percent(left.xaxis, left.yaxis, right.yaxis)
    return figure


@chart
def overall(evaluation: Evaluation) -> Chart:
    styled = _styles(evaluation)
    room = Margins(bottom=0.7 + LEGEND_ROW * max(3, -(-len(styled) // 2)))
    figure, axes = panels(2, 3.3, margins=room, sharex=True, sharey=True)
    others = (one for one in evaluation.methods if one.role == "comparator")
    rivals = [(one, line_style(at)) for at, one in enumerate(others)]
    for panel, methods in zip(axes, (styled, [styled[0], *rivals]), strict=True):
        for method, style in methods:
            _draw(panel, method.curve.precision, method.curve.recall, style)
        names = [shortened(method.name, 24) for method, _ in methods]
        panel.legend(
            panel.lines,
            names,
            loc="upper center",
            bbox_to_anchor=(0.5, -0.17),
            ncols=2,
            handlelength=3,
        )
    _finish(axes, ("PINCom and its members", "PINCom and other ways to combine them"))
    return figure


@chart
def by_pic(evaluation: Evaluation) -> Chart:
    styled, plain = _styles(evaluation), evaluation.methods[0].curve
    faint = {"color": "#bbbbbb", "linewidth": 3.5, "zorder": 1}
    legend = [*_named(styled), ("PINCom by MaxPIN", faint)]
    figure, axes = panels(2, 3.1, legend=legend, sharex=True, sharey=True)
    for panel, field in zip(axes, ("curve_by_pic", "curve_by_held_out_pic"), strict=True):
        _draw(panel, plain.precision, plain.recall, faint)
        for method, style in styled:
            curve = getattr(method, field)
            _draw(panel, curve.precision, curve.recall, style)
    _finish(axes, ("PIC fitted on these predictions", "PIC fitted on other rows"))
    return figure


@chart
def by_class(evaluation: Evaluation) -> Chart:
    shown, styled = _largest_classes(evaluation, MOST_PANELS), _styles(evaluation)
    height, room = 2.4 if len(shown) <= 4 else 1.35, Margins(across=0.25, bottom=0.6)
    figure, axes = panels(
        len(shown), height, 4, legend=_named(styled), margins=room, sharex=True, sharey=True
    )
    for panel, k in zip(axes, shown, strict=True):
        for method, style in styled:
            _draw(panel, method.class_curves[k].precision, method.class_curves[k].recall, style)
        one = evaluation.classes[k]
        panel.set_title(f"{shortened(one.name, 26)} ({one.rows:,})", fontsize=9)
        # These labels are empty, and finding them a place would measure every tick.
        panel.xaxis.set_label_coords(0, 0)
        panel.yaxis.set_label_coords(0, 0)
    left = min(axes[0].get_xlim()[0], 0.88)  # a tick on the edge would touch the next panel's
    axes[0].set(xlim=(left, 1 + (1 - left) / 25), ylim=(-0.04, 1.04), yticks=(0, 0.5, 1))
    axes[0].locator_params("x", nbins=4)
    in_percent(axes[0].xaxis, axes[0].yaxis)
    _label_below(figure, "Precision within the predicted class (PIC)")
    figure.supylabel("Recall of the class", x=0.005, fontsize=10)
    return figure


@chart
def pin_against_max_p(evaluation: Evaluation) -> Chart:
    styled = _styles(evaluation)[1:]
    figure, (axes,) = panels(1, 3.3, width=7.5, legend=_named(styled), margins=Margins(top=0.1))
    for curve, (_, style) in zip(evaluation.pin_curves, styled, strict=True):
        axes.plot(curve.max_p, curve.pin, marker="o", markersize=3, markevery=[0], **style)
    axes.set(xlabel="The member's top probability (MaxP)", ylabel="Precision index (PIN)")
    axes.set(xlim=(0, _RIGHT_EDGE), ylim=(min(axes.get_ylim()[0], 0.9), _RIGHT_EDGE))
    in_percent(axes.xaxis, axes.yaxis)
    return figure


@chart
def estimates(unlabelled: Unlabelled) -> Chart:
    pincom, *members = dict.fromkeys(one.method for one in unlabelled.estimates)
    styles = {pincom: LEADING} | {name: line_style(at) for at, name in enumerate(members)}
    figure, axes = panels(2, 3.1, legend=list(styles.items()), sharex=True, sharey=True)
    for one in unlabelled.estimates:
        _draw(axes[one.score == "pic"], one.precision, one.recall, styles[one.method])
    _finish(axes, ("By PIN and MaxPIN", "By PIC"), "estimated ")
    return figure


@chart
def learning_curves(study: MethodStudy) -> Chart:
    methods = dict.fromkeys(one.method for one in study.learning_curves)
    styles: dict[str, Style] = {
        name: line_style(at) | {"marker": "."} for at, name in enumerate(methods)
    }
    legend, room = list(styles.items()), Margins(left=0.85, bottom=0.6, down=0.25)
    figure, axes = panels(9, 1.8, 3, legend=legend, margins=room, sharex=True, sharey="row")
    measures = {
        "accuracy": "Cho's accuracy",
        "precision": "Macro precision",
        "recall": "Macro recall",
    }
    parts = {"training": "Training rows", "test": "Test rows", "both": "Both"}
    for row, (measure, label) in enumerate(measures.items()):
        axes[3 * row].set_ylabel(label)
        in_percent(axes[3 * row].yaxis)
        for column, (part, title) in enumerate(parts.items()):
            axes[column].set_title(title)
            for name, style in styles.items():
                own = [one for one in study.learning_curves if one.method == name]
                values = [getattr(getattr(one, part), measure) for one in own]
                axes[3 * row + column].plot([int(one.setting) for one in own], values, **style)
    _label_below(figure, "Rows trained on, %")
    return figure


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
    shown = [evaluation.classes[k] for k in _largest_classes(evaluation, MOST_CLASSES)]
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
    counts, shown = np.array(evaluation.confusion), _largest_classes(evaluation, MOST_CLASSES)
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
    shown = [evaluation.classes[k].name for k in _largest_classes(evaluation, MOST_PANELS)]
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
