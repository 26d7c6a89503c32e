import asyncio

import numpy as np
import pytest

from pincom.api.microbatch import Microbatcher
from pincom.errors import InputError
from pincom.model.scorer import Scorer
from tests.blobs import blobs, quick


@pytest.fixture(scope="module")
def scorers():
    return [quick().fit(*blobs(seed=seed)).scorer_ for seed in (0, 1)]


def gather(requests, cancel=()):
    async def run():
        microbatcher = Microbatcher()
        futures = [microbatcher.score(*request) for request in requests]
        for place in cancel:
            futures[place].cancel()
        return await asyncio.gather(*futures, return_exceptions=True)

    return asyncio.run(run())


def test_each_caller_gets_its_own_rows_from_one_pass_for_each_model(scorers, monkeypatch):
    parts = np.split(blobs(12, seed=2)[0], [1, 4, 5, 9])
    requests = [(scorers[place % 2], part) for place, part in enumerate(parts)]
    alone = [scorer.score(part) for scorer, part in requests]
    passes, score = [], Scorer.score

    def counted(scorer, values, threads):
        passes.append(len(values))
        return score(scorer, values, threads)

    monkeypatch.setattr(Scorer, "score", counted)
    np.testing.assert_equal(list(map(vars, gather(requests))), list(map(vars, alone)))
    assert passes == [5, 7]


def test_a_failing_or_abandoned_request_leaves_the_others_answered(scorers):
    row = blobs(1)[0]
    gone, bad, good = gather([(scorers[0], x) for x in (row, row * np.inf, row)], cancel=[0])
    assert isinstance(gone, asyncio.CancelledError)
    assert isinstance(bad, InputError)
    assert good.confidence == scorers[0].score(row).confidence
