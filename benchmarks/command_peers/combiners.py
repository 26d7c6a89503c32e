"""Vote, Mean and the two stacks in scikit-learn, for probabilities of (members, classes, rows)."""

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression

MOST_ROWS = 3_000


def side_by_side(probabilities):
    return probabilities.reshape(-1, probabilities.shape[2]).T


def named(probabilities):
    return probabilities.argmax(axis=1)[:, None] == np.arange(probabilities.shape[1])[:, None]


def with_votes(probabilities):
    return side_by_side(np.concatenate((probabilities, named(probabilities))))


def combine(known, truth, new, trees=500):
    """Each method's scores, of shape (rows, classes). The stacks learn from `known`."""
    some = np.random.default_rng(0).permutation(len(truth))[:MOST_ROWS]
    known, truth, classes = known[:, :, some], truth[some], new.shape[1]
    regression = LinearRegression().fit(side_by_side(known), np.eye(classes)[truth])
    forest = RandomForestClassifier(trees, n_jobs=-1, random_state=0).fit(with_votes(known), truth)
    stacked = np.zeros((new.shape[2], classes))
    stacked[:, forest.classes_] = forest.predict_proba(with_votes(new))
    return {
        "Vote": named(new).mean(axis=0).T,
        "Stack 1": regression.predict(side_by_side(new)),
        "Stack 2": stacked,
        "Mean": new.mean(axis=0).T,
    }
