"""The plain ensemble behind BentoML."""

import os

import bentoml
import numpy as np
from plain import Plain


@bentoml.service(
    workers=int(os.environ["PEER_WORKERS"]),
    logging={"access": {"enabled": False}},
    metrics={"enabled": False},
)
class Served:
    def __init__(self) -> None:
        self.model = Plain()

    @bentoml.api(batchable=os.environ["PEER_BATCHING"] == "1", max_batch_size=32)
    def predict(self, rows: np.ndarray) -> np.ndarray:
        return self.model.predict(rows)
