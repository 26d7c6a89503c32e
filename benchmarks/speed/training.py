"""Training: beside the paper's protocol in scikit-learn, on large tables, and beside CellTypist."""

import json
import sys
from collections.abc import Iterator

import numpy as np
from scipy import sparse

from benchmarks.audit.sets import HALVED
from benchmarks.speed.bench import PEERS, PINCOM, Bench, Finished, Result

_CELLS, _GENES, _TYPES = 50_000, 2_000, 12


def _train(bench: Bench, *arguments: object, cores: list[int] | None = None) -> Finished:
    return bench.run(PINCOM, "train", *arguments, "--name", "timed", cores=cores)


def the_paper_s_data(bench: Bench) -> Iterator[Result]:
    _train(bench, bench.genes, "--members", "lda")  # makes the database, as any first command does
    plain = "step A1 in scikit-learn"
    theirs = bench.run_peer("sklearn", "cross_validate.py", bench.genes, 10, 0).seconds
    ours = np.median([_train(bench, bench.genes).seconds for _ in range(3)])
    yield Result("`pincom train`", plain, theirs, float(ours), target=30)
    ours = _train(bench, bench.genes, "--preset", "paper").seconds
    yield Result("`pincom train --preset paper`", plain, theirs, ours, target=3)
    theirs = bench.run_peer("sklearn", "cross_validate.py", bench.genes, 1, 5).seconds
    rounds = ("--folds", 10, "--repeats", 1, "--outer-folds", 5, "--outer-repeats", 1)
    ours = bench.run(PINCOM, "evaluate", bench.genes, "--preset", "paper", *rounds).seconds
    work = "Double cross-validation, 5 outer and 10 inner folds"
    yield Result(work, "the same in scikit-learn", theirs, ours, target=3)


def on_more_cores(bench: Bench) -> Iterator[Result]:
    works = {
        "`pincom train`": (bench.genes,),
        "`pincom train --preset paper`": (bench.genes, "--preset", "paper"),
        "`pincom train`, 105 x 22,283": (bench.data / HALVED["nakayama"],),
        "`pincom train`, 58,000 x 9": (bench.data / HALVED["shuttle"],),
    }
    for work, arguments in works.items():
        one, two = (_train(bench, *arguments, cores=cores) for cores in ([0], [0, 1]))
        work = f"{work}, two cores ({two.peak_megabytes:,.0f} MB)"
        yield Result(work, "itself on one core", one.seconds, two.seconds, target=1.7)


def _write_cells(bench: Bench, name: str, count: int, seed: int) -> None:
    """Overdispersed counts at about 10% density, from types that differ in a tenth of the genes."""
    rng = np.random.default_rng(0)
    effects = rng.normal(0, 0.45, (_TYPES, _GENES)) * (rng.random((_TYPES, _GENES)) < 0.1)
    rates = np.exp(rng.normal(-2.8, 1.4, _GENES) + effects)
    rng, shares = np.random.default_rng(seed), 0.8 ** np.arange(_TYPES)
    types = rng.choice(_TYPES, count, p=shares / shares.sum())
    parts = []
    for own in np.array_split(types, count // 2000):
        means = rates[own] * rng.lognormal(0, 0.4, (len(own), 1))
        parts.append(sparse.csr_matrix(rng.negative_binomial(3, 3 / (3 + means)), dtype=np.float32))
    sparse.save_npz(bench.folder / f"{name}cells.npz", sparse.vstack(parts), compressed=False)
    np.save(bench.folder / f"{name}types.npy", np.char.add("type", types.astype(str)))


def on_single_cells(bench: Bench) -> Iterator[Result]:
    script = PEERS / "cell_types.py"
    _write_cells(bench, "new-", _CELLS, seed=2)
    runs = {}
    for count in (_CELLS // 4, _CELLS):
        _write_cells(bench, "", count, seed=1)
        runs[count] = bench.run(sys.executable, script, bench.folder, "pincom")
    (small, _, _), (fit, predict, accuracy) = (json.loads(run.output) for run in runs.values())
    memory = " and ".join(f"{run.peak_megabytes:,.0f}" for run in runs.values())
    work = f"Training, {_CELLS:,} x {_GENES:,} sparse"
    yield Result(f"{work} ({memory} MB)", "4 times itself on a quarter", 4 * small, fit)
    output = bench.run_peer("celltypist", script.name, bench.folder, "celltypist").output
    found = json.loads(output.splitlines()[-1])
    peer = f"CellTypist (accuracy {found[2]:.3f}; ours {accuracy:.3f})"
    yield Result(work, peer, found[0], fit, target=2)
    yield Result(f"Predicting {_CELLS:,} cells", "CellTypist", found[1], predict, target=2)
