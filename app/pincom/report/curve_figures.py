"""Figures of precision and recall."""

from collections.abc import Sequence

from matplotlib.axes import Axes

from pincom.report.canvas import (
    GUIDE,
    LEADING,
    LEGEND_ROW,
    Chart,
    Legend,
    Margins,
    Style,
    chart,
    in_percent,
    line_style,
    panels,
)
from pincom.report.table import shortened
from pincom.schemas.evaluation import Evaluation, MethodResult, Unlabelled
from pincom.schemas.method_study import MethodStudy

MOST_PANELS = 30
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


def largest_classes(evaluation: Evaluation, most: int) -> list[int]:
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
    shown, styled = largest_classes(evaluation, MOST_PANELS), _styles(evaluation)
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
