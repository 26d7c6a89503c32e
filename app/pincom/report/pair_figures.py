"""The figures of a pair model. None grows with the number of classes."""

import numpy as np

from pincom.report.chart import (
    BLUE,
    GUIDE,
    LEADING,
    Chart,
    Margins,
    Style,
    chart,
    in_percent,
    line_style,
    panels,
)
from pincom.schemas.pairs import DeliveredPairs, PairEvaluation

_SIDE_BY_SIDE = Margins(across=0.9)


@chart
def promise(evaluation: PairEvaluation) -> Chart:
    """Precision asked against delivered, and the whole recall-precision curve."""
    lines: list[tuple[str, Style, list[DeliveredPairs]]] = [
        ("all pairs", LEADING | {"marker": "o", "markersize": 5}, evaluation.delivered),
        (
            "asked per class",
            line_style(1) | {"marker": "s", "markersize": 4},
            evaluation.delivered_per_class,
        ),
    ]
    legend = [(name, style) for name, style, _ in lines]
    figure, (asked, curve) = panels(2, 3.2, legend=legend, margins=_SIDE_BY_SIDE)
    asked.plot([0, 1], [0, 1], **GUIDE)
    for _, style, calls in lines:
        made = [(one.asked, one.precision) for one in calls if one.precision is not None]
        asked.plot(*np.reshape(made, (-1, 2)).T, **style)
    asked.set(
        xlabel="Precision asked", ylabel="Precision delivered", xlim=(0.2, 1), ylim=(0.2, 1.02)
    )
    curve.plot(evaluation.curve_recall, evaluation.curve_precision, **LEADING)
    curve.set(xlabel="Recall", ylabel="Precision", xlim=(0, 1), ylim=(0, 1.02))
    in_percent(asked.xaxis, asked.yaxis, curve.xaxis, curve.yaxis)
    return figure


@chart
def classes(evaluation: PairEvaluation) -> Chart:
    """Each class's average precision against its size, with what chance would give."""
    judged = [one for one in evaluation.classes if one.rows]
    figure, (axes,) = panels(1, 3.4)
    # As an image, since thousands of dots would make the page slow.
    axes.scatter(
        [one.rows for one in judged],
        [one.average_precision or 0 for one in judged],
        s=30 if len(judged) < 100 else 9,
        color=BLUE,
        alpha=0.5,
        linewidths=0,
        rasterized=len(judged) > 1000,
    )
    sizes = np.geomspace(1, max((one.rows for one in judged), default=1) + 1, 50)
    axes.plot(sizes, sizes / evaluation.rows, **GUIDE)
    axes.set(xscale="log", xlabel="Rows in the class", ylabel="Average precision", ylim=(0, 1.02))
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.xaxis.set_minor_formatter("")
    return figure
