"""Precision asked against delivered, and recall, on the real sets."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import joblib
import numpy as np
from numpy.typing import NDArray

from benchmarks.audit.rules import ASKED, RULES, Verdicts
from benchmarks.audit.sets import SHIFTED, splits
from benchmarks.audit.tables import markdown
from pincom.arrays import Bools, Floats

_LEAST_ROWS = 50
_SHOWN = ("pincom", "pincom per_class", "paper threshold", "paper PIC", "MAPIE")


def best_recall(ranking: Floats, correct: Bools, asked: float) -> float:
    """Recall at the best threshold in hindsight. Tied scores are kept or dropped together."""
    order = np.argsort(-ranking, kind="stable")
    right = np.cumsum(correct[order])
    cuts = np.diff(ranking[order], append=-np.inf) != 0
    good = cuts & (right >= asked * np.arange(1, len(order) + 1) - 1e-9)
    return float(right[good].max(initial=0) / len(order))


@dataclass(frozen=True)
class Outcome:
    """One rule on one set, pooled over its splits."""

    ids: NDArray[Any]
    predicted: NDArray[Any]
    correct: Bools
    accepted: Bools
    hindsight: Floats  # for each precision asked, the mean over the splits
    far: list[bool]

    def cell(self, place: int) -> str:
        called = self.accepted[place]
        if not called.any():
            return "none"
        return f"{self.correct[called].mean():.3f} ({(called & self.correct).mean():.3f})"

    def margins(self, by_class: bool) -> Iterator[tuple[float, float]]:
        """For each case with enough rows: delivered less asked, and that in standard errors."""
        scopes = self.predicted == np.unique(self.predicted)[:, None] if by_class else [True]
        for asked, accepted in zip(ASKED, self.accepted, strict=True):
            for called in (accepted & scope for scope in scopes):
                if (rows := len(set(self.ids[called]))) >= _LEAST_ROWS:
                    margin = self.correct[called].mean() - asked
                    yield margin, margin / np.sqrt(asked * (1 - asked) / rows)


def _verdicts(data: Path, name: str, rule: str, kept: Path | None) -> list[dict[str, Verdicts]]:
    file = kept / f"{name}-{rule}.joblib" if kept else None
    if file and file.exists():
        return list(joblib.load(file))
    found = [RULES[rule](split) for split in splits(data, name)]
    if file:
        joblib.dump(found, file)
    return found


def outcomes(data: Path, name: str, rules: Sequence[str], kept: Path | None) -> dict[str, Outcome]:
    tests = [split.test for split in splits(data, name)]
    found = {}
    for by_split in (_verdicts(data, name, rule, kept) for rule in rules):
        for rule in by_split[0]:
            own = [verdicts[rule] for verdicts in by_split]
            correct = [one.predicted == test.labels for one, test in zip(own, tests, strict=True)]
            hindsight = [
                [best_recall(one.ranking, right, asked) for asked in ASKED]
                for one, right in zip(own, correct, strict=True)
            ]
            found[rule] = Outcome(
                np.concatenate([test.ids for test in tests]),
                np.concatenate([one.predicted for one in own]),
                np.concatenate(correct),
                np.hstack([one.accepted for one in own]),
                np.mean(hindsight, axis=0),
                [far for one in own if one.far is not None for far in one.far],
            )
    return found


def report(
    data: Path, names: Sequence[str], rules: Sequence[str], kept: Path | None, jobs: int
) -> Iterator[str]:
    runs = joblib.Parallel(jobs)(joblib.delayed(outcomes)(data, n, rules, kept) for n in names)
    results = dict(zip(names, runs, strict=True))
    for name, found in results.items():
        yield markdown(
            f"{name}{' (shifted)' * (name in SHIFTED)}: delivered precision (recall), and recall "
            "in hindsight",
            ["Rule", *map(str, ASKED)],
            [
                [rule, *(f"{one.cell(i)} {one.hindsight[i]:.3f}" for i in range(len(ASKED)))]
                for rule, one in found.items()
            ],
        )
    yield _promise([found for name, found in results.items() if name not in SHIFTED])
    if "default" in rules:
        yield _against_members(results)
        stopped = ((name, found["pincom"].far) for name, found in results.items())
        lines = [[name, f"{sum(far)} of {len(far):,}"] for name, far in stopped]
        yield markdown("Likely calls that the distance guard stopped", ["Set", "Stopped"], lines)


def _promise(results: list[dict[str, Outcome]]) -> str:
    lines = []
    for rule in _SHOWN:
        by_class = rule == "pincom per_class"
        own = [found[rule] for found in results if rule in found]
        if cases := [case for one in own for case in one.margins(by_class)]:
            margins, errors = np.array(cases).T
            recall = np.mean([(one.accepted & one.correct).mean() for one in own])
            short = [f"{(errors < -1).mean():.1%}", (errors < -3).sum(), f"{errors.min():+.1f}"]
            lines.append([rule, len(cases), *short, f"{margins.mean():+.3f}", f"{recall:.3f}"])
    header = [
        "Rule",
        "Cases",
        "1 SE short",
        "3 SE short",
        "Worst, SE",
        "Mean margin",
        "Mean recall",
    ]
    return markdown(f"Cases with {_LEAST_ROWS} or more distinct rows called", header, lines)


def _against_members(results: dict[str, dict[str, Outcome]]) -> str:
    lines = []
    for name, found in results.items():
        means = {rule: one.hindsight.mean() for rule, one in found.items()}
        best = max((rule for rule in means if rule.startswith("member ")), key=means.__getitem__)
        peers = (f"{means[rule]:.3f}" if rule in means else "" for rule in _SHOWN[2:])
        lines.append([name, f"{means['pincom']:.3f}", f"{means[best]:.3f} ({best[7:]})", *peers])
    return markdown(
        "Recall in hindsight, averaged over the precisions asked",
        ["Set", "pincom", "Best single member", *_SHOWN[2:]],
        lines,
    )
