"""CellTypist and SingleR, trained on one study and judged on another.

They need an environment of their own, as CellTypist cannot train with scikit-learn 1.8 or later:
see "Across studies" in docs/audit.md.
"""

import argparse
import logging
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import anndata
import celltypist
import numpy as np
import pandas as pd
import singler
from joblib import Memory
from numpy.typing import NDArray
from scipy.stats import median_abs_deviation

from benchmarks.adaptation.studies import Study, load, rules
from benchmarks.audit.tables import markdown
from pincom.arrays import Bools, Floats, dense

ASKED = (0.8, 0.9, 0.95)
SCALES = ("log", "log per 10,000 shared", "standardised in each study")
TUMOURS = ("aml_", "breast_")
_SLACK = 0.02
_TOTAL = 10_000
_LARGEST_LOG = 50

_CELLTYPIST = {
    "C=1": {},
    "C=0.01": {"C": 0.01},
    "100 genes a class": {"feature_selection": True, "top_genes": 100},
}
_SINGLER = {
    "classic markers": {},
    "10 AUC markers": {"marker_method": "auc", "num_de": 10},
    "50 AUC markers": {"marker_method": "auc", "num_de": 50},
}
_DEFAULTS = {
    "CellTypist": "log, C=1, own label, score >= 0.5",
    "SingleR": "log, classic markers, pruned",
}

# A setting's name, each row's class, and which rows are accepted.
type Verdict = tuple[str, NDArray[Any], Bools]


def _per_total(values: Floats) -> Floats:
    return np.log1p(values * _TOTAL / np.maximum(values.sum(axis=1, keepdims=True), 1e-9))


def on_scale(study: Study, genes: NDArray[Any], scale: str) -> Floats:
    """The study's values for `genes`, with gaps filled by the gene's mean."""
    values = dense(study.values).astype(np.float32)
    values = np.where(np.isnan(values), np.nanmean(values, axis=0), values)
    if values.max() > _LARGEST_LOG:
        values = _per_total(values)
    values = values[:, pd.Index(study.genes).get_indexer(genes)]
    if scale == "log per 10,000 shared":
        base = np.e if values.max() <= np.log1p(_TOTAL) + 1e-3 else 2
        return _per_total(base**values - (values.min() == 0))
    if scale == "standardised in each study":
        return (values - values.mean(axis=0)) / np.maximum(values.std(axis=0), 1e-6)
    return values


def _cells(values: Floats) -> anndata.AnnData:
    return anndata.AnnData(values.copy())


def by_celltypist(reference: Study, query: Study, genes: NDArray[Any]) -> Iterator[Verdict]:
    clusters = None
    for scale in SCALES:
        known, new = (on_scale(study, genes, scale) for study in (reference, query))
        # It refuses values outside 0 to 9.22. It standardises genes, so this changes no score.
        low, high = min(known.min(), new.min()), max(known.max(), new.max())
        known, new = ((x - low) * min(1, 9.2 / (high - low)) for x in (known, new))
        for name, options in _CELLTYPIST.items():
            model = celltypist.train(
                _cells(known), reference.labels, check_expression=False, random_state=0, **options
            )
            result = celltypist.annotate(
                _cells(new), model, majority_voting=True, over_clustering=clusters
            )
            found, scores = result.predicted_labels, result.probability_matrix
            clusters = found["over_clustering"].to_numpy()
            own, voted = (found[c].to_numpy(str) for c in ("predicted_labels", "majority_voting"))
            for vote, labels in (("own label", own), ("majority vote", voted)):
                score = scores.to_numpy()[np.arange(len(new)), scores.columns.get_indexer(labels)]
                for cut in (0, 0.1, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99, 0.999):
                    yield f"{scale}, {name}, {vote}, score >= {cut}", labels, score >= cut


def _pruned(labels: NDArray[Any], lead: Floats) -> Bools:
    """R's `pruneScores`, which singler lacks: drop leads 3 MADs under their label's median."""
    by_label = pd.Series(lead).groupby(labels)
    spread = by_label.transform(median_abs_deviation, scale="normal")
    return lead >= (by_label.transform("median") - 3 * spread).to_numpy()


def by_singler(reference: Study, query: Study, genes: NDArray[Any]) -> Iterator[Verdict]:
    for scale in SCALES[::2]:  # it ranks the genes within a row, which a total does not change
        known, new = (on_scale(study, genes, scale).T for study in (reference, query))
        for name, options in _SINGLER.items():
            # Its manual advises pooling a reference of 1,000 cells or more.
            pooled = bool(options) and len(reference.labels) >= 1000
            model = singler.train_single(
                known, reference.labels.tolist(), genes.tolist(), aggregate=pooled, **options
            )
            result = singler.classify_single(new, model)
            labels, scores = np.array(result["best"]), result["scores"].to_pandas()
            own = scores.to_numpy()[np.arange(len(labels)), scores.columns.get_indexer(labels)]
            lead = own - scores.median(axis=1).to_numpy()
            yield f"{scale}, {name}, pruned", labels, _pruned(labels, lead)
            for kind, margin in (("next", result["delta"]), ("median", lead)):
                for cut in (0, 0.025, 0.05, 0.075, 0.1, 0.15, 0.2, 0.3):
                    yield f"{scale}, {name}, {cut} over the {kind} class", labels, margin >= cut


PEERS = {"CellTypist": by_celltypist, "SingleR": by_singler}


def count_calls(peer: str, first: str, second: str) -> pd.DataFrame:
    """For each setting, the accepted calls and the right ones, as shares of the query's rows."""
    reference, query = load(first), load(second)
    verdicts = PEERS[peer](reference, query, np.intersect1d(reference.genes, query.genes))
    counts = [
        (setting, accepted.mean(), (accepted & (labels == query.labels)).mean())
        for setting, labels, accepted in verdicts
    ]
    table = pd.DataFrame(counts, columns=["setting", "called", "recall"])
    return table.assign(pair=f"{first} > {second}", cells=not first.startswith(TUMOURS))


def judge(counts: pd.DataFrame, asked: float) -> pd.DataFrame:
    precision = counts.recall / counts.called
    short = precision < asked - _SLACK
    return counts.assign(precision=precision, short=short, kept=counts.recall * ~short)


def _best(judged: pd.DataFrame) -> pd.DataFrame:
    return judged[judged.setting == judged.groupby("setting").kept.mean().idxmax()]


def _lines(peer: str, counts: pd.DataFrame) -> Iterator[list[object]]:
    for asked in ASKED:
        judged = judge(counts, asked)
        choices = {
            "default": judged[judged.setting == _DEFAULTS[peer]],
            "best": _best(judged),
            "best by kind": pd.concat([_best(kind) for _, kind in judged.groupby("cells")]),
        }
        for choice, own in choices.items():
            recalls = (f"{one.kept.mean():.3f}" for one in (own, own[own.cells], own[~own.cells]))
            faults = (own.called == 0).sum(), own.short.sum(), f"{own.precision.min():.2f}"
            yield [peer, asked, choice, *recalls, *faults, "; ".join(own.setting.unique())]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.audit.peers")
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=list(PEERS))
    parser.add_argument("--keep", type=Path, help="a folder of finished runs to resume from")
    asked = parser.parse_args()
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    count, lines = Memory(asked.keep, verbose=0).cache(count_calls), []
    for peer in asked.peers:
        lines += _lines(peer, pd.concat([count(peer, *pair) for pair in rules()["pairs"]]))
    header = ["Peer", "Asked", "Choice", "Kept recall", "Cells", "Tumours", "No calls", "Short"]
    print(markdown("Across studies", [*header, "Worst precision", "Setting"], lines))


if __name__ == "__main__":
    main()
