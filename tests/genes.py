"""Made-up genes with several classes each, in a hierarchy and a network."""

from functools import cache

import numpy as np
import pandas as pd

from pincom import PINComClassifier

LINKS = [("root", "01"), ("01", "01.01"), ("01", "01.02"), ("root", "02"), ("root", "03")]
CLASSES = ["01", "01.01", "01.02", "02", "03"]
TITLES = ["metabolism", "sugars", "lipids", "transport", "repair"]
FEATURES = [f"e{number}" for number in range(8)]
QUICK = {"members": ["kernel_ridge"], "folds": 2}


def draw(rows=300, seed=0):
    """Values and an indicator matrix. Only the network tells the class 03."""
    rng = np.random.default_rng(seed)
    ids = pd.Index([f"g{seed}_{row}" for row in range(rows)], name="id")
    leaves = rng.random((rows, 4)) < (0.15, 0.08, 0.2, 0.2)
    values = rng.normal(size=(rows, 8)) + np.repeat(leaves * (2.2, 2.2, 2.2, 0), 2, axis=1)
    classes = np.column_stack((leaves[:, :2].any(axis=1), leaves)).astype(int)
    return pd.DataFrame(values.round(3), ids, FEATURES), pd.DataFrame(classes, ids, CLASSES)


def network(y, seed=0):
    """Six links a gene, nearly all within its side of the class 03."""
    rng = np.random.default_rng(seed)
    sides = [y.index[y["03"] == side] for side in (0, 1)]
    links = [
        (gene, rng.choice(sides[side if rng.random() < 0.97 else 1 - side]))
        for gene, side in y["03"].items()
        for _ in range(6)
    ]
    return pd.DataFrame(links, columns=["a", "b"])


def labelled(x, y, classes=CLASSES[1:]):
    """With the leaves as one column of labels."""
    labels = ["|".join(name for name in classes if row[name]) for _, row in y.iterrows()]
    return x.assign(label=labels)


def gmt(y):
    sets = zip(CLASSES, TITLES, strict=True)
    return "".join("\t".join([name, title, *y.index[y[name] == 1]]) + "\n" for name, title in sets)


@cache
def world():
    """Training genes, new genes, and a network of both that lacks the first 20 of each."""
    (x, y), (new_x, new_y) = draw(400), draw(1500, seed=1)
    return x, y, new_x, new_y, network(pd.concat([y[20:], new_y[20:]]))


@cache
def fitted():
    x, y, _, _, links = world()
    return PINComClassifier(n_jobs=1).fit(x, y, hierarchy=LINKS, network=links)


def quick(**options):
    return PINComClassifier(**QUICK | {"n_jobs": 1} | options)
