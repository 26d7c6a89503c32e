"""Training: beside the paper's protocol in scikit-learn, and on one core against two."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks.audit.sets import HALVED, read
from benchmarks.processes import PINCOM, Finished
from benchmarks.speed.bench import Bench, Result
from benchmarks.speed.peers.timing import median_seconds
from pincom import PINComClassifier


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
    """The command, and then the fit alone, which is what the library and the service wait for."""
    works = (
        ("nci60_367", "default"),
        ("nci60_367", "paper"),
        ("nakayama", "default"),
        ("shuttle", "default"),
    )
    for name, preset in works:
        table = read(path := bench.data / HALVED[name])
        what = f"{len(table.labelled.values):,} x {len(table.features):,}, {preset} members"
        one, two = (_train(bench, path, "--preset", preset, cores=own) for own in ([0], [0, 1]))
        work = f"`pincom train`, {what}, two cores ({two.peak_megabytes:,.0f} MB)"
        yield Result(work, "itself on one core", one.seconds, two.seconds, target=1.7)
        models = (PINComClassifier(preset=preset, n_jobs=threads) for threads in (1, 2))
        fits = (median_seconds(partial(m.fit, table.values, table.labels), 8) for m in models)
        yield Result(f"`fit`, {what}, two threads", "itself on one", *fits, target=1.7)
