"""A script that reads a CSV with pandas, loads the members with joblib, and writes a CSV."""

import sys
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from plain import Plain

folder, table, destination = map(Path, sys.argv[1:])
large = table.stat().st_size > 10**7
frame = pd.read_csv(table, index_col="id", engine="pyarrow" if large else "c")
model = Plain(folder, "sklearn")
chunks = np.array_split(frame.to_numpy(), len(frame) // 10_000 + 1)
parts = joblib.Parallel(-1 if large else 1, prefer="threads")(
    joblib.delayed(model.predict)(chunk) for chunk in chunks
)
calls = pd.DataFrame(np.vstack(parts), frame.index)
calls[0] = np.array(model.curves["classes"])[calls[0].astype(int)]
calls.rename(columns={0: "predicted_class"}).to_csv(destination)
