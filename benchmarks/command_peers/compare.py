"""`pincom compare --no-questions`, with scikit-learn: compare.py TABLE."""

import json
import sys

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedShuffleSplit, cross_validate
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, NearestCentroid
from sklearn.preprocessing import normalize

table = pd.read_csv(sys.argv[1], index_col="id").dropna(subset="label")
y = table.pop("label").factorize()[0]
x = normalize(np.nan_to_num(table.select_dtypes("number").to_numpy()))
# Between rows of unit length, the Euclidean neighbours are the cosine ones, and are found sooner.
methods = {
    f"knn_cosine_{k}": KNeighborsClassifier(k, algorithm="brute") for k in (1, 2, 5, 10, 15, 20, 25)
}
methods |= {"cb": NearestCentroid(), "nb": GaussianNB()}


def share_right(name, percent):
    splits = StratifiedShuffleSplit(5, train_size=percent / 100, random_state=0)
    measures = ("accuracy", "precision_macro", "recall_macro")
    found = cross_validate(
        methods[name], x, y, cv=splits, scoring=measures, return_train_score=True
    )
    return found["test_accuracy"].mean()


for name in ("knn_cosine_10", "cb", "nb"):
    for percent in range(10, 100, 10):
        share_right(name, percent)
print(json.dumps({name: share_right(name, 80) for name in methods}))
