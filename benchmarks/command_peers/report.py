"""`pincom report`, with scikit-learn and Matplotlib: report.py HELD_OUT.npz PAGE.html.

It starts from the model's own held-out probabilities, and draws four of the ten figures.
"""

import io
import json
import sys
from pathlib import Path

import matplotlib
import numpy as np
from combiners import combine
from matplotlib.figure import Figure
from sklearn.isotonic import IsotonicRegression
from sklearn.metrics import ConfusionMatrixDisplay, precision_recall_curve
from sklearn.model_selection import GroupKFold

matplotlib.rcParams["svg.fonttype"] = "none"
held_out = np.load(sys.argv[1])
probabilities, truth, rows = (held_out[name] for name in ("probabilities", "truth", "rows"))
classes = range(probabilities.shape[1])
members = {f"member {at}": one.T for at, one in enumerate(probabilities)}
combined = {}
for fit, test in GroupKFold(5).split(rows, groups=rows):
    fit = fit[np.unique(rows[fit], return_index=True)[1]]
    found = combine(probabilities[..., fit], truth[fit], probabilities[..., test], trees=150)
    for name, own in found.items():
        combined.setdefault(name, np.empty((len(truth), len(classes))))[test] = own


def draw_curve(axes, name, scores, k=None):
    called = scores.argmax(axis=1)
    kept = called == (called if k is None else k)
    if (right := (called == truth)[kept]).any():
        precision, recall, _ = precision_recall_curve(right, scores.max(axis=1)[kept])
        axes.plot(precision, recall, label=name)


overall, by_class, pins, confusion = (Figure((10, 8), layout="constrained") for _ in range(4))
for axes, methods in zip(overall.subplots(1, 2), (members, combined), strict=True):
    for name, scores in methods.items():
        draw_curve(axes, name, scores)
    axes.legend()
grid = by_class.subplots(-(-len(classes) // 4), 4, sharex=True, sharey=True)
for k, axes in zip(classes, grid.flat, strict=False):
    for name, scores in members.items():
        draw_curve(axes, name, scores, k)
    axes.set_title(f"class {k}")
axes = pins.subplots()
for scores in members.values():
    curve = IsotonicRegression().fit(scores.max(axis=1), scores.argmax(axis=1) == truth)
    axes.plot(curve.X_thresholds_, curve.y_thresholds_)
called = combined["Mean"].argmax(axis=1)
ConfusionMatrixDisplay.from_predictions(truth, called, ax=confusion.subplots())

page = io.StringIO()
for figure in (overall, by_class, pins, confusion):
    figure.savefig(page, format="svg")
Path(sys.argv[2]).write_text(page.getvalue(), encoding="utf-8")
print(json.dumps({name: np.mean(own.argmax(axis=1) == truth) for name, own in combined.items()}))
