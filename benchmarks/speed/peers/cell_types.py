"""Train CellTypist or pincom on sparse counts and predict new cells; print the times as JSON."""

import json
import sys
import time
from pathlib import Path

import numpy as np
from scipy import sparse
from timing import median_seconds

folder, tool = Path(sys.argv[1]), sys.argv[2]
train, new = (sparse.load_npz(folder / f"{name}.npz") for name in ("cells", "new-cells"))
labels, truth = (np.load(folder / f"{name}.npy") for name in ("types", "new-types"))

if tool == "pincom":
    from pincom import PINComClassifier

    def fit():
        return PINComClassifier().fit(train, labels)

    def predict(model):
        return model.predict(new)

else:
    import anndata
    import celltypist
    import scanpy

    def prepared(counts):
        cells = anndata.AnnData(counts.copy())
        scanpy.pp.normalize_total(cells, target_sum=1e4)
        scanpy.pp.log1p(cells)
        return cells

    def fit():
        # Its default solver: with use_SGD this took minutes.
        return celltypist.train(prepared(train), labels, n_jobs=-1)

    def predict(model):
        return celltypist.annotate(prepared(new), model).predicted_labels.to_numpy().ravel()


start = time.perf_counter()
fitted = fit()
fitting = time.perf_counter() - start
predicting = median_seconds(lambda: predict(fitted))
print(json.dumps([fitting, predicting, float(np.mean(predict(fitted) == truth))]))
