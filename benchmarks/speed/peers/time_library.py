"""Time the plain ensemble on the first rows of rows.npy, and save its answers."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from plain import Plain
from threadpoolctl import threadpool_limits
from timing import median_seconds

folder, engine, threads = Path(sys.argv[1]), sys.argv[2], int(sys.argv[3])
rows, model = np.load(folder / "rows.npy"), Plain(folder, engine)
threadpool_limits(1)


def in_threads(part):
    """Both engines release the GIL, and splitting the rows beats their own threading."""
    chunks = np.array_split(part, max(threads, len(part) // 10_000))
    with ThreadPoolExecutor(threads) as pool:
        return np.vstack(list(pool.map(model.predict, chunks)))


seconds = {}
for count in map(int, sys.argv[4:]):
    ways = [model.predict] if count <= 10_000 else []
    ways += [in_threads] if (threads > 1 and count > 1) or not ways else []
    seconds[count] = min(median_seconds(partial(way, rows[:count])) for way in ways)
np.save(folder / f"answers-{engine}.npy", model.predict(rows[:2000]))
print(json.dumps(seconds))
