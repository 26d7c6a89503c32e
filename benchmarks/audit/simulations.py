"""Made-up data whose truth is known, so that each training's real precision can be measured."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from joblib import Parallel, delayed

from benchmarks.audit.tables import KEPT_PROMISE, kept_promise, markdown
from pincom import PINComClassifier
from pincom.arrays import Floats, Ints
from pincom.model.scores import Scores

ASKED = (0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
_NEW_ROWS = 20_000
# Fewer new calls than this do not measure a precision, and cost a user next to nothing.
_LEAST_CALLS = 50


@dataclass(frozen=True)
class World:
    """Gaussian classes whose centres differ in the first `signal` features."""

    rows: int
    features: int
    classes: int
    signal: int
    separation: float
    imbalance: float = 1.0  # each class's size over the next one's
    wrong_labels: float = 0.0
    heavy_tails: bool = False
    group_size: int = 1  # the rows of a group share a class and most of their noise
    groups_given: bool = True

    def draw(
        self, centres: Floats, rows: int, rng: np.random.Generator
    ) -> tuple[Floats, Ints, Ints]:
        groups = np.arange(rows) // self.group_size
        count = groups[-1] + 1
        shares = self.imbalance ** -np.arange(self.classes)
        y = rng.choice(self.classes, count, p=shares / shares.sum())
        noise = rng.normal(size=(count, self.features))
        if self.heavy_tails:
            noise *= rng.lognormal(0, 0.5, (count, 1))
        x = (centres[y] + noise)[groups]
        if self.group_size > 1:
            x += 0.4 * rng.normal(size=x.shape)
        y = np.where(rng.random(count) < self.wrong_labels, rng.choice(self.classes, count), y)
        return x, y[groups], groups


WORLDS = {
    "small: 60 rows, 2 classes": World(60, 10, 2, 4, 1.0),
    "wide: 80 rows, 400 features": World(80, 400, 3, 30, 0.55),
    "12 unequal classes, heavy tails": World(400, 40, 12, 20, 0.55, 1.2, heavy_tails=True),
    "15% of labels random": World(300, 20, 4, 10, 0.9, wrong_labels=0.15),
    "1,000 rows": World(1000, 15, 5, 8, 0.7),
    "reduced: 1,600 rows, 300 features": World(1600, 300, 8, 60, 0.3, 1.4),
    "groups of 5, given": World(400, 20, 3, 10, 0.7, group_size=5),
    "groups of 5, not given": World(400, 20, 3, 10, 0.7, group_size=5, groups_given=False),
    "36 rows in 12 classes": World(36, 30, 12, 30, 0.9),
}


def run_trial(
    world: World, seed: int, members: Sequence[str] | None
) -> tuple[PINComClassifier, Scores, Ints]:
    """Train in a fresh draw of the world; return the model, new rows' scores and their classes."""
    rng = np.random.default_rng(seed)
    centres = np.zeros((world.classes, world.features))
    centres[:, : world.signal] = world.separation * rng.normal(size=(world.classes, world.signal))
    x, y, groups = world.draw(centres, world.rows, rng)
    model = PINComClassifier(members, random_state=seed, n_jobs=1)
    model.fit(x, y, groups if world.groups_given else None)
    new_x, new_y, _ = world.draw(centres, _NEW_ROWS, rng)
    return model, model.predict_scores(new_x), new_y


def true_precisions(world: World, seed: int, members: Sequence[str] | None = None) -> Floats:
    """Of shape (asked, 1 + classes): overall and by class, and NaN without calls."""
    model, scores, truth = run_trial(world, seed, members)
    predicted = model.classes_[scores.predicted]
    precisions = np.full((len(ASKED), 1 + world.classes), np.nan)
    for place, asked in enumerate(ASKED):
        overall, within = scores.levels >= asked
        called = [overall, *(within & (predicted == k) for k in range(world.classes))]
        for scope, rows in enumerate(called):
            if rows.sum() >= _LEAST_CALLS:
                precisions[place, scope] = (predicted == truth)[rows].mean()
    return precisions


def _worst_scope(precisions: Floats, asked: float) -> str:
    """`precisions` is (trainings, scopes)."""
    faults = (precisions < asked).sum(axis=0) + 0.5 * ~np.isnan(precisions).all(axis=0)
    return kept_promise(precisions[:, faults.argmax()], asked)


def tables(results: dict[str, Floats]) -> Iterator[str]:
    """`results` holds, for each world, the `true_precisions` of its trainings."""
    for title, scopes in (("Overall", slice(0, 1)), ("per_class, worst class", slice(1, None))):
        lines = [
            [name, *map(_worst_scope, found[:, :, scopes].swapaxes(0, 1), ASKED, strict=True)]
            for name, found in results.items()
        ]
        pooled = np.hstack([np.hstack(found[:, :, scopes]) for found in results.values()])
        lines.append(["All, pooled", *map(kept_promise, pooled, ASKED, strict=True)])
        yield markdown(f"{title}. {KEPT_PROMISE}", ["World", *map(str, ASKED)], lines)


def report(trials: int, members: Sequence[str] | None, jobs: int) -> Iterator[str]:
    def run(world: World) -> Floats:
        runs = (delayed(true_precisions)(world, seed, members) for seed in range(trials))
        return np.array(Parallel(jobs)(runs))

    return tables({name: run(world) for name, world in WORLDS.items()})
