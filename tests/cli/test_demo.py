import io
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
from click.testing import CliRunner

from pincom.cli import main, serve
from pincom.workflows.demo import held_out_cells
from tests.harness.deployment import Server
from tests.harness.processes import PINCOM, clean_environment, free_port


def test_the_printed_commands_work_when_pasted_and_a_second_start_trains_nothing(
    tmp_path, monkeypatch
):
    home, port, log = tmp_path / "my models", free_port(), tmp_path / "demo.log"
    terminal = clean_environment(PATH=f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    with Server([*PINCOM, "demo"], terminal | {"PINCOM_HOME": str(home)}, log, port) as demo:
        demo.wait_for_port(port)
        one, batch, local = (
            subprocess.run(
                line, shell=True, env=terminal, cwd="/", capture_output=True, check=True
            ).stdout
            for line in re.findall(r"^  ((?:curl|PINCOM_HOME).*)", log.read_text(), re.MULTILINE)
        )
        assert demo.api.result(json.loads(batch)["id"]) == local
    labels = held_out_cells().labels
    call = json.loads(one)["predictions"][0]
    assert (call["predicted_class"], call["accepted"]) == (labels[0], True)
    calls = pd.read_csv(io.BytesIO(local))
    assert (calls["predicted_class"] == labels)[calls["accepted"]].mean() > 0.85

    monkeypatch.setattr(serve, "run_server", lambda *_, **__: None)
    again = CliRunner(env={"PINCOM_HOME": str(home)}).invoke(main, ["demo"])
    assert (again.exit_code, again.stderr) == (0, "")
