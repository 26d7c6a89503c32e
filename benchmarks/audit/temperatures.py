"""What it would change to cross-fit the members' temperatures, which training fits on all rows."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from benchmarks.audit.rules import ASKED
from benchmarks.audit.sets import Split, splits
from benchmarks.audit.tables import markdown
from pincom.acceptance.calls import accepted_at
from pincom.arrays import Floats, Ints
from pincom.fit.calibration import Calibrator, assign_parts, fit_temperatures
from pincom.fit.cross_validation import OutOfFold, choose_rounds, cross_validate
from pincom.fit.missingness import plan_coverage
from pincom.fit.training_set import prepare
from pincom.model.fitted_members import apply_temperatures
from pincom.model.scores import MemberOutputs
from pincom.progress import silent
from pincom.schemas.method import MethodOptions


def held_out_figures(split: Split) -> Floats:
    """Brier score, share called and recall of held-out rows: as trained, then cross-fitted."""
    table = split.train
    data = prepare(
        table.values, table.labels, table.groups, table.features, MethodOptions(seed=split.seed)
    )
    rounds = choose_rounds(data, "default", None, None)
    members, (whole, *_) = cross_validate(data, plan_coverage(data), rounds, 1, silent)
    parts = assign_parts(data)[whole.rows]

    def figures(crossed: bool) -> list[float]:
        def tempered(part: int, own: Ints) -> MemberOutputs:
            fit = np.flatnonzero((parts != part) | (not crossed))
            seen = OutOfFold(whole.rows[fit], whole.outputs.take(fit))
            outputs = whole.outputs.take(own)
            apply_temperatures(outputs, fit_temperatures(data, members, seen))
            return outputs

        found = OutOfFold(whole.rows, MemberOutputs.by_part(parts, tempered))
        held = Calibrator(data, found).calibrate(found, np.ones(len(data.members), bool)).held_out
        accepted = np.array([accepted_at(held.scores, asked) for asked in ASKED])
        brier = np.mean((held.scores.confidence - held.correct) ** 2)
        return [brier, accepted.mean(), (accepted & held.correct).mean()]

    return np.array([figures(False), figures(True)])


def report(data: Path, names: Sequence[str]) -> Iterator[str]:
    lines = []
    for name in names:
        brier, called, recall = np.mean(list(map(held_out_figures, splits(data, name))), axis=0).T
        pairs = (brier, recall / np.maximum(called, 1e-9), recall)
        lines.append([name, *(f"{plain:.4f}, {crossed:.4f}" for plain, crossed in pairs)])
    yield markdown(
        "Held-out calls at all precisions, with temperatures from all rows, and cross-fitted",
        ["Set", "Brier score", "Precision", "Recall"],
        lines,
    )
