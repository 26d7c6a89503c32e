"""Reduce a view of tall and wide data to a few directions."""

from dataclasses import replace

import numpy as np
from sklearn.utils.extmath import randomized_svd

from pincom.arrays import Floats
from pincom.scoring.rows import Rows
from pincom.scoring.view import View


def reduce_view(view: View, sample: Rows, class_means: Floats, count: int, seed: int) -> View:
    """Project onto `count` principal components, and onto what the class means add to them.

    Components alone lose the faint differences that many rows make plain. `class_means` are in
    the view's features, and should come from all rows.
    """
    x = view(sample).astype(np.float32)
    axes = randomized_svd(x, min(count, *x.shape), n_iter=2, random_state=seed)[2].astype(float)
    _, sizes, further = np.linalg.svd(class_means - class_means @ axes.T @ axes, False)
    projection = np.vstack((axes, further[sizes > 1e-6])).T
    spread = np.sqrt(max(float(np.mean((x @ projection.astype(np.float32)) ** 2)), 1e-30))
    return replace(view, projection=np.ascontiguousarray(projection / spread))
