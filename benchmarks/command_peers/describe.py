"""`pincom inspect`, with pandas or anndata: describe.py FILE."""

import json
import sys

import numpy as np

path = sys.argv[1]
if path.endswith(".h5ad"):
    import anndata

    values = anndata.read_h5ad(path).X
else:
    import pandas as pd

    values = pd.read_csv(path, index_col=0).select_dtypes("number").to_numpy()
rows, columns = values.shape
print(json.dumps({"rows": rows, "columns": columns, "maximum": float(np.nanmax(values))}))
