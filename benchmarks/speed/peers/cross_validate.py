"""The paper's protocol in plain scikit-learn, untuned, on all cores.

With no outer folds it is step A1 and the final fit; with them, steps B1 and B2.
"""

import sys
import warnings

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.ensemble import RandomForestClassifier
from sklearn.isotonic import IsotonicRegression
from sklearn.model_selection import RepeatedStratifiedKFold, StratifiedKFold
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC


def fit_and_predict(x, y, fit, held):
    """Each member's class and MaxP for the held-out rows."""
    warnings.simplefilter("ignore")
    scaler, rng = StandardScaler().fit(x[fit]), np.random.default_rng(0)
    own = [fit[y[fit] == k] for k in np.unique(y[fit])]
    copied = np.concatenate([np.resize(rng.permutation(o), max(map(len, own))) for o in own])
    members = [
        ([RandomForestClassifier(500)], fit),
        ([RandomForestClassifier(500)], copied),
        ([SVC(probability=True)], fit),
        ([SVC(probability=True)], copied),
        # L-BFGS with few steps is the quickest way that scikit-learn has to fit these.
        ([MLPClassifier((32,), solver="lbfgs", alpha=3, max_iter=60) for _ in range(10)], fit),
    ]
    new, found = scaler.transform(x[held]), []
    for estimators, rows in members:
        fitted = [e.fit(scaler.transform(x[rows]), y[rows]) for e in estimators]
        shares = np.mean([e.predict_proba(new) for e in fitted], axis=0)
        found.append((fitted[0].classes_[shares.argmax(axis=1)], shares.max(axis=1)))
    return np.array(found)


def pincom_classes(x, y, fit, held, repeats):
    inner = RepeatedStratifiedKFold(n_splits=10, n_repeats=repeats).split(fit, y[fit])
    splits = [(fit[a], fit[b]) for a, b in inner]
    *folds, final = Parallel(-1)(delayed(fit_and_predict)(x, y, *s) for s in [*splits, (fit, held)])
    truth, pins = np.concatenate([y[b] for _, b in splits]), []
    for (classes, max_p), (_, new) in zip(np.concatenate(folds, axis=2), final, strict=True):
        order = np.argsort(-max_p)
        tails = np.cumsum((classes == truth)[order]) / np.arange(1, len(order) + 1)
        pins.append(IsotonicRegression(out_of_bounds="clip").fit(max_p[order], tails).predict(new))
    return final[np.argmax(pins, axis=0), 0, np.arange(len(held))]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    frame = pd.read_csv(sys.argv[1], index_col="id").dropna(subset="label")
    repeats, outer = map(int, sys.argv[2:])
    y, x = pd.factorize(frame.pop("label"))[0], frame.to_numpy()
    everything = np.arange(len(y))
    parts = StratifiedKFold(outer, shuffle=True).split(x, y) if outer else [(everything,) * 2]
    print(np.mean([np.mean(pincom_classes(x, y, a, b, repeats) == y[b]) for a, b in parts]))
