import io

import numpy as np
import pandas as pd
import pytest

from pincom import Client
from tests.harness import tables

ROWS = 300


@pytest.mark.parametrize("cutoff", [{"min_pin": 0.93}, {"min_pic": 0.93}, {"recall": 0.4}])
def test_a_cutoff_selects_the_same_rows_on_every_interface(site, tmp_path, cutoff):
    ((name, value),) = cutoff.items()
    file = tmp_path / "cells.csv"
    file.write_bytes(tables.table(ROWS, seed=1))
    flags = [f"--{name}".replace("_", "-"), value, "--runners-up", 2]
    written = site.run("predict", "cells", file, *flags)
    assert written == site.api.result(site.api.batch(ROWS, runners_up=2, **cutoff))
    calls = pd.read_csv(io.BytesIO(written))
    assert 0 < calls.accepted.sum() < ROWS

    with Client(f"http://127.0.0.1:{site.server.port}") as client, pytest.warns(match="cut-off"):
        assert client.predict("cells", file, **cutoff).accepted.tolist() == calls.accepted.tolist()

    answer = site.api.predict(rows=ROWS, runners_up=2, **cutoff).json()
    assert [call["accepted"] for call in answer["predictions"]] == calls.accepted.tolist()
    assert any("promises no precision" in warning for warning in answer["warnings"])
    second = [call["runners_up"][0]["predicted_class"] for call in answer["predictions"]]
    assert second == calls.runner_up_1.tolist()
    chances = calls[["confidence", "runner_up_1_probability", "runner_up_2_probability"]]
    np.testing.assert_allclose(chances.sum(axis=1), 1, atol=1e-6)

    if name == "recall":
        right = calls.predicted_class == tables.draw(ROWS, seed=1)[1]
        assert (right & calls.accepted).mean() == pytest.approx(value, abs=0.15)
    else:
        scores = calls["max_pin" if name == "min_pin" else "pic"]
        assert scores[calls.accepted].min() >= value
        assert scores[calls.reason == "below_precision"].max() < value
