"""PINCom as one would write it on scikit-learn or on ONNX Runtime. Imports nothing of pincom.

It gives the class, MaxPIN, PIC and each member's PIN, and so does less than pincom, which also
works out confidence, precision levels and guards.
"""

import os
import warnings
from pathlib import Path

import joblib
import numpy as np

warnings.simplefilter("ignore", FutureWarning)


class Plain:
    def __init__(self, folder=None, engine=None, threads=1):
        folder = Path(folder or os.environ["PEER_FOLDER"])
        self.curves = joblib.load(folder / "curves.joblib")
        self.session = None
        if (engine or os.environ["PEER_ENGINE"]) == "onnx":
            import onnxruntime

            options = onnxruntime.SessionOptions()
            options.intra_op_num_threads = threads
            self.session = onnxruntime.InferenceSession(str(folder / "members.onnx"), options)
        else:
            self.members = joblib.load(folder / "members.joblib")

    def probabilities(self, rows):
        x = (rows - self.curves["centre"]) * self.curves["scale"]
        if self.session:
            return np.array(self.session.run(None, {"x": x.astype(np.float32)}))
        return np.array([np.mean([e.predict_proba(x) for e in m], axis=0) for m in self.members])

    def predict(self, rows):
        """Of shape (rows, 3 + 2 * members): class, MaxPIN, PIC, the PINs, the members' classes."""
        probabilities, ranking = self.probabilities(rows), self.curves["ranking"]
        classes = probabilities.argmax(axis=2)
        tops = zip(probabilities.max(axis=2), self.curves["pins"], strict=True)
        pins = np.array([np.interp(top, *curve) for top, curve in tops])
        max_pin = pins.max(axis=0)
        winner = ranking[(pins[ranking] >= max_pin - 1e-9).argmax(axis=0)]
        predicted = classes[winner, np.arange(len(rows))]
        pic = np.zeros(len(rows))
        for k in set(predicted.tolist()):
            pic[predicted == k] = np.interp(max_pin[predicted == k], *self.curves["pics"][k])
        return np.vstack((predicted, max_pin, pic, pins, classes)).T
