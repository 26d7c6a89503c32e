"""`pincom evaluate --model`, with scikit-learn: assess.py TABLE MODEL [--fit]."""

import json
import sys

import joblib
import numpy as np
import pandas as pd
from combiners import combine
from sklearn.metrics import classification_report, precision_recall_curve

table = pd.read_csv(sys.argv[1], index_col="id")
labels, x = table.pop("label"), table.to_numpy()
if "--fit" in sys.argv:
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.model_selection import cross_val_predict
    from sklearn.naive_bayes import GaussianNB

    classes, y = np.unique(labels, return_inverse=True)
    members = {"rf": RandomForestClassifier(500, n_jobs=-1, random_state=0), "nb": GaussianNB()}
    known = [cross_val_predict(one, x, y, method="predict_proba").T for one in members.values()]
    fitted = {name: one.fit(x, y) for name, one in members.items()}
    joblib.dump((classes, fitted, np.array(known), y), sys.argv[2])
    sys.exit()

classes, members, known, truth = joblib.load(sys.argv[2])
scores = {name: one.predict_proba(x) for name, one in members.items()}
scores |= combine(known, truth, np.array([one.T for one in scores.values()]))
accuracies = {}
for name, own in scores.items():
    called = classes[own.argmax(axis=1)]
    precision_recall_curve(called == labels, own.max(axis=1))
    measures = classification_report(labels, called, output_dict=True, zero_division=0)
    accuracies[name] = measures["accuracy"]
print(json.dumps(accuracies))
