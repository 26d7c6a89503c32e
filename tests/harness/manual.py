"""The manual's pages and their examples, to be run as they are written."""

import os
import re
import sysconfig
from pathlib import Path

from tests.harness.processes import output_of

DOCS = Path(__file__).parents[2] / "docs"


def text(page, heading=None):
    """A whole page, or what stands between one heading of the second level and the next."""
    content = (DOCS / page).read_text(encoding="utf-8")
    return content.split(f"\n## {heading}\n")[1].split("\n## ")[0] if heading else content


def examples(page, language, heading=None, port=8000):
    """The code blocks of one language as one script, for a server on `port`."""
    blocks = re.findall(rf"^```{language}\n(.*?)^```", text(page, heading), re.M | re.S)
    return "".join(blocks).replace("127.0.0.1:8000", f"127.0.0.1:{port}")


def run_shell(script, folder, **variables):
    """Its output. Any command that fails, also in a pipe, fails the test."""
    assert script
    variables["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    return output_of("bash", "-eo", "pipefail", "-c", script, folder=folder, **variables).decode()
