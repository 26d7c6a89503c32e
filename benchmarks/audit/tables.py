"""Print results as Markdown."""

from collections.abc import Iterable, Sequence

import numpy as np

from pincom.arrays import Floats

KEPT_PROMISE = (
    "Promise kept in all trainings / in those that make calls, their mean true precision (share)"
)


def markdown(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join([f"{title}\n", *(f"| {' | '.join(map(str, line))} |" for line in lines), ""])


def kept_promise(precisions: Floats, asked: float) -> str:
    """A cell as `KEPT_PROMISE` describes it. NaN marks a training without calls."""
    calling = precisions[~np.isnan(precisions)]
    if not len(calling):
        return "no calls"
    broken, share = (calling < asked).sum(), len(calling) / len(precisions)
    return (
        f"{1 - broken / len(precisions):.0%} / {1 - broken / len(calling):.0%}, "
        f"{calling.mean():.3f} ({share:.0%})"
    )
