"""Which members a pair model has, for the sources that it is given."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from pincom.arrays import Bools, Floats
from pincom.errors import InputError
from pincom.fit.pairs.learners import PairTask, fit_ridge, fit_trees
from pincom.fit.pairs.sources import network_similarity, table_similarity
from pincom.model.pairs.data import NETWORK, Network
from pincom.model.pairs.members import PairMember
from pincom.model.pairs.sources import Located, Similarity
from pincom.schemas.members import PAIR_MEMBERS, member_name

# A source, or a set of them, needs this many rows to be learnt from.
LEAST_ROWS = 10
# For a table: whether rows get unit length, the whitening, the penalty, and the joint weight.
_TABLE_RIDGES = {
    "kernel_ridge": (False, 0.0, 1.5, 0.5),
    "kernel_ridge_shape": (True, 0.0, 1.0, 0.0),
    "kernel_ridge_whitened": (False, 0.7, 2.5, 0.0),
}
# For a network: the steps, the discount of hubs, the penalty, and the joint weight.
_NETWORK_RIDGES = {"neighbours": (1, 0.3, 0.4, 0.6), "neighbourhood": (2, 0.5, 0.6, 0.8)}
_JOINT_PENALTY = 0.9


@dataclass(frozen=True)
class Plan:
    """One member. `fit` writes its held-out scores into the array that it is given."""

    name: str
    sources: Bools
    fit: Callable[[PairTask, Floats], PairMember]


def table_members(asked: Sequence[object] | None) -> list[str]:
    names = [member_name(one) if isinstance(one, str) else repr(one) for one in asked or ()]
    if others := [name for name in names if name not in PAIR_MEMBERS]:
        raise InputError(
            f"The member {others[0][:80]!r} needs one class a row. For many, choose from "
            f"{', '.join(PAIR_MEMBERS)}; or pass --exclusive to keep only genes of one set.",
            "bad_members",
        )
    return list(dict.fromkeys(names or PAIR_MEMBERS))


def plan_members(
    rows: Located, names: Sequence[str], network: Network | None, on_tables: Sequence[str]
) -> tuple[list[Similarity], list[Plan]]:
    """Some members for each of the sources `names`, and one for all of them together."""
    alone = np.eye(len(names), dtype=bool)
    ridges: list[tuple[str, Similarity, float, float]] = []
    plans = []
    for source, name in enumerate(names):
        suffix = f"@{name}" if source else ""
        if network is not None and name == NETWORK:
            nodes = np.asarray(rows.positions[source], np.int64)
            for kind, (steps, discount, *rest) in _NETWORK_RIDGES.items():
                walks = network_similarity(network, nodes, source, steps, discount)
                ridges.append((kind + suffix, walks, rest[0], rest[1]))
            continue
        for kind in on_tables:
            if kind in _TABLE_RIDGES:
                unit_length, whitening, *rest = _TABLE_RIDGES[kind]
                near = table_similarity(rows, source, unit_length, whitening)
                ridges.append((kind + suffix, near, rest[0], rest[1]))
            else:
                plans.append(Plan(kind + suffix, alone[source], fit_trees))
    similarities = [ridge[1] for ridge in ridges]

    def ridge_on(mix: Floats, penalty: float, task: PairTask, out: Floats) -> PairMember:
        return fit_ridge(task, similarities, mix, penalty, out)

    for mix, (name, similarity, penalty, _) in zip(np.eye(len(ridges)), ridges, strict=True):
        plans.append(Plan(name, alone[similarity.source], partial(ridge_on, mix, penalty)))
    joint = np.array([ridge[3] for ridge in ridges])
    if len(names) > 1 and joint.any() and rows.present.all(axis=0).sum() >= LEAST_ROWS:
        plans.append(Plan("joint", alone.any(axis=0), partial(ridge_on, joint, _JOINT_PENALTY)))
    return similarities, plans
