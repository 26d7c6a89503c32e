"""Score adapted calls on suites of pairs: `python -m benchmarks.adaptation.evaluate SUITE...`."""

import sys

import numpy as np

from benchmarks.adaptation.studies import Pair, cases, in_order_of
from pincom import PINComClassifier

ASKED = (0.8, 0.9, 0.95)
SLACK = 0.02
MOST_ROWS = 5000
MODELS: dict[str, PINComClassifier] = {}


def measure(pair: Pair) -> list[tuple[float, float]]:
    """Precision and recall at each of `ASKED`."""
    train, test = pair[0], pair[1].some(MOST_ROWS)
    if train.name not in MODELS:
        MODELS[train.name] = PINComClassifier().fit(train.values, train.labels, train.groups)
    calls = MODELS[train.name].predict_table(in_order_of(train, test))
    right = (calls["predicted_class"] == test.labels).to_numpy()
    accepted = [right[calls["precision_level"] >= asked] for asked in ASKED]
    return [(some.mean() if len(some) else np.nan, some.sum() / len(right)) for some in accepted]


def run(suite: str) -> None:
    results = []
    for pair in cases(suite):
        results.append(measure(pair))
        figures = "  ".join(f"{precision:.3f} {recall:.3f}" for precision, recall in results[-1])
        print(f"{figures}  {pair[0].name} > {pair[1].name}", flush=True)
    for asked, (precision, recall) in zip(ASKED, np.transpose(results, (1, 2, 0)), strict=True):
        short = precision < asked - SLACK
        print(
            f"{suite} at {asked}: kept recall {np.mean(recall * ~short):.3f}, {short.sum()} of "
            f"{len(short)} short, {np.sum(recall == 0)} with no call, worst precision "
            f"{np.nanmin(precision):.2f}"
        )


if __name__ == "__main__":
    for name in sys.argv[1:]:
        run(name)
