"""Sparse single cells, beside CellTypist."""

import json
import sys
from collections.abc import Iterator

import numpy as np
from scipy import sparse

from benchmarks.speed.bench import PEERS, Bench, Result

_COUNTS, _GENES, _TYPES = (1_000, 3_000, 12_500, 50_000), 2_000, 12


def _write_cells(bench: Bench, name: str, count: int, seed: int) -> None:
    """Overdispersed counts at about 10% density, from types that differ in a tenth of the genes."""
    rng = np.random.default_rng(0)
    effects = rng.normal(0, 0.45, (_TYPES, _GENES)) * (rng.random((_TYPES, _GENES)) < 0.1)
    rates = np.exp(rng.normal(-2.8, 1.4, _GENES) + effects)
    rng, shares = np.random.default_rng(seed), 0.8 ** np.arange(_TYPES)
    types = rng.choice(_TYPES, count, p=shares / shares.sum())
    parts = []
    for own in np.array_split(types, -(-count // 2000)):
        means = rates[own] * rng.lognormal(0, 0.4, (len(own), 1))
        parts.append(sparse.csr_matrix(rng.negative_binomial(3, 3 / (3 + means)), dtype=np.float32))
    sparse.save_npz(bench.folder / f"{name}cells.npz", sparse.vstack(parts), compressed=False)
    np.save(bench.folder / f"{name}types.npy", np.char.add("type", types.astype(str)))


def beside_celltypist(bench: Bench) -> Iterator[Result]:
    script = PEERS / "cell_types.py"
    for count in _COUNTS:
        _write_cells(bench, "", count, seed=1)
        _write_cells(bench, "new-", count, seed=2)
        runs = (
            bench.run_peer("celltypist", script.name, bench.folder, "celltypist"),
            bench.run(sys.executable, script, bench.folder, "pincom"),
        )
        fits, predictions, right = np.transpose(
            [json.loads(r.output.splitlines()[-1]) for r in runs]
        )
        memory = "{:,.0f} MB; ours {:,.0f}".format(*(run.peak_megabytes for run in runs))
        yield Result(f"Training, {count:,} x {_GENES:,}", f"CellTypist ({memory})", *fits, target=2)
        peer = "CellTypist (accuracy {:.3f}; ours {:.3f})".format(*right)
        yield Result(f"Predicting {count:,} cells", peer, *predictions, target=2)
