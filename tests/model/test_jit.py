"""What pincom asks of numba's private API. If these fail after an upgrade, see model/jit.py."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import pincom
import pincom.model.scorer  # fills numba's cache

PROGRAM = """
import sys
import numpy as np
import pincom.model.scorer
from pincom.model.arithmetic import softmax
print(softmax(np.zeros((2, 1)), 1.0)[0, 0], {"scipy.linalg", "sklearn"} & set(sys.modules))
"""
CALLER = """
from made.callee import shifted
from made.sizes import FACTOR
from pincom.model.jit import kernel

@kernel
def outer(x: int) -> int:
    return FACTOR * shifted(x)
"""
CALLEE = """
from pincom.model.jit import step

@step
def shifted(x: int) -> int:
    return x + 1
"""


def python(program, folder=None):
    command = [sys.executable, "-B", "-c", program]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout


def test_cached_kernels_load_without_the_compiler_or_scikit_learn():
    assert python(PROGRAM) == "0.5 set()\n"


@pytest.mark.parametrize(("changed", "expected"), [("callee.py", 12), ("sizes.py", 22)])
def test_a_cached_kernel_is_not_reused_once_something_it_uses_changed(tmp_path, changed, expected):
    def run():
        shown = "from made.caller import outer; print(outer(10), len(outer.stats.cache_hits))"
        return tuple(map(int, python(shown, tmp_path).split()))

    (tmp_path / "made").mkdir()
    for name, text in {"caller.py": CALLER, "callee.py": CALLEE, "sizes.py": "FACTOR = 1"}.items():
        (tmp_path / "made" / name).write_text(text)
    assert (run(), run()) == ((11, 0), (11, 1))
    # An install may keep a file's size and time.
    file = tmp_path / "made" / changed
    before = file.stat()
    file.write_text(file.read_text().replace("1", "2"))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert run() == (expected, 0)


def test_no_other_module_reaches_into_numba():
    private = re.compile(r"numba\.(core|np|cpython|misc|_)|\._cache\b|_nrt\b")
    files = Path(pincom.__file__).parent.rglob("*.py")
    assert [file.name for file in files if private.search(file.read_text())] == ["jit.py"]
