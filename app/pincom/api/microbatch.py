"""Score together the small requests that arrive in one turn of the event loop.

A row in a block costs a tenth of what it does alone, and scores the same. Nothing waits for a
timer, so a lone request is not delayed.
"""

import asyncio

import numpy as np

from pincom.arrays import Floats
from pincom.model.scorer import Scorer
from pincom.model.scores import Scores

_Waiting = list[tuple[Floats, "asyncio.Future[Scores]"]]


class Microbatcher:
    def __init__(self) -> None:
        self._by_scorer: dict[int, _Waiting] = {}

    def score(self, scorer: Scorer, values: Floats) -> asyncio.Future[Scores]:
        loop = asyncio.get_running_loop()
        if id(scorer) not in self._by_scorer:
            self._by_scorer[id(scorer)] = []
            loop.call_soon(lambda: _score_together(scorer, self._by_scorer.pop(id(scorer))))
        future: asyncio.Future[Scores] = loop.create_future()
        self._by_scorer[id(scorer)].append((values, future))
        return future


def _score_together(scorer: Scorer, waiting: _Waiting) -> None:
    waiting = [(values, future) for values, future in waiting if not future.cancelled()]
    if not waiting:
        return
    try:
        scores = scorer.score(np.concatenate([values for values, _ in waiting]), threads=1)
    except Exception as error:
        # A user's own member may raise on one caller's rows, which must not fail the others'.
        if len(waiting) == 1:
            waiting[0][1].set_exception(error)
        else:
            for request in waiting:
                _score_together(scorer, [request])
        return
    start = 0
    for values, future in waiting:
        future.set_result(scores.window(start, start := start + len(values)))
