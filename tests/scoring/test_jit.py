import subprocess
import sys

import pincom.scoring.tally  # noqa: F401  (fills numba's cache)

PROGRAM = """
import sys
import numpy as np
import pincom.scoring.tally
from pincom.scoring.arithmetic import softmax
print(softmax(np.zeros((2, 1)), 1.0)[0, 0], {"scipy.linalg", "sklearn"} & set(sys.modules))
"""


def test_cached_kernels_load_without_the_compiler_or_scikit_learn():
    run = subprocess.run(
        [sys.executable, "-c", PROGRAM], capture_output=True, text=True, check=True
    )
    assert run.stdout == "0.5 set()\n"
