"""Which members a pair model has, for the sources that it is given."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pincom.arrays import Bools, Floats
from pincom.errors import InputError
from pincom.fit.pairs.feature_weights import fit_feature_weights
from pincom.fit.pairs.learners import PairTask, fit_ridge, fit_trees
from pincom.fit.pairs.sources import network_similarity, table_similarity
from pincom.model.pairs.data import NETWORK, Network
from pincom.model.pairs.members import PairMember
from pincom.model.pairs.sources import Located, Similarity
from pincom.schemas.members import PAIR_MEMBERS, member_name

# A source, or a set of them, needs this many rows to be learnt from.
LEAST_ROWS = 10
_PENALTY, _SHAPE_PENALTY, _JOINT_PENALTY = 1.5, 1.0, 0.9
# For a network: the steps, the discount of hubs, a gene's link to itself, the penalty, and the
# weight in the joint member.
_WALKS = {
    "partners": (1, 0.3, 0.001, 0.8, 0.0),
    "neighbours": (1, 0.3, 1.0, 0.4, 0.6),
    "neighbourhood": (2, 0.5, 1.0, 0.6, 0.8),
}
_JOINT_TABLE_WEIGHT = 0.5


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
) -> list[Plan]:
    """Some members for each of the sources `names`, and one for all of them together."""
    plans: list[Plan] = []
    joint: list[tuple[float, Similarity]] = []
    for source, (name, alone) in enumerate(zip(names, np.eye(len(names), dtype=bool), strict=True)):
        fits: dict[str, Callable[[PairTask, Floats], PairMember]] = {}
        if network is not None and name == NETWORK:
            nodes = np.asarray(rows.positions[source], np.int64)
            for kind, (steps, discount, own, penalty, weight) in _WALKS.items():
                walks = network_similarity(network, nodes, source, steps, discount, own)
                fits[kind] = partial(fit_ridge, [(1.0, walks)], penalty)
                joint += [(weight, walks)] if weight else []
        else:
            near, shape = (table_similarity(rows, source, unit) for unit in (False, True))
            offered: dict[str, Callable[[PairTask, Floats], PairMember]] = {
                "kernel_ridge_weighted": partial(_fit_weighted, source),
                "extra_trees": fit_trees,
                "kernel_ridge": partial(fit_ridge, [(1.0, near)], _PENALTY),
                "kernel_ridge_shape": partial(fit_ridge, [(1.0, shape)], _SHAPE_PENALTY),
            }
            fits = {kind: offered[kind] for kind in on_tables}
            joint.append((_JOINT_TABLE_WEIGHT, near))
        plans += [Plan(f"{kind}@{name}" if source else kind, alone, fits[kind]) for kind in fits]
    if len(names) > 1 and rows.present.all(axis=0).sum() >= LEAST_ROWS:
        every = np.ones(len(names), bool)
        plans.append(Plan("joint", every, partial(fit_ridge, joint, _JOINT_PENALTY)))
    return plans


def _fit_weighted(source: int, task: PairTask, out: Floats) -> PairMember:
    """The weights learn from classes, so each half of the rows is judged by the other's."""
    points = np.ascontiguousarray(table_similarity(task.rows, source).points.T)
    halves, found = task.split(2), []
    for own, other in (halves, halves[::-1]):
        found.append(fit_feature_weights(task, other, points, _PENALTY))
        near = table_similarity(task.rows, source, weights=found[-1])
        fit_ridge([(1.0, near)], _PENALTY, replace(task, judged=own), out)
    near = table_similarity(task.rows, source, weights=np.sqrt(found[0] * found[1]))
    return fit_ridge([(1.0, near)], _PENALTY, replace(task, judged=halves[0][:0]), out)
