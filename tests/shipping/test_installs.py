"""What ships, installed outside the checkout. Slow, so only `pytest tests/shipping` runs it."""

import json
import re
import shutil
import sys
from pathlib import Path

import pytest

from tests.harness import manual, tables
from tests.harness.deployment import Api, Server
from tests.harness.processes import clean_environment, free_port, output_of, with_mount

CHECKOUT = Path(__file__).parents[2]
DOCKERFILE = (CHECKOUT / "Dockerfile").read_text().replace("\\\n", " ")


NEWEST_PYTHON = "3.15"


@pytest.fixture(params=[("wheel", NEWEST_PYTHON), ("git", sys.executable)], ids=["wheel", "git"])
def pincom(request, tmp_path):
    """The command, installed without extras, as which it runs on the newest Python too."""
    kind, python = request.param
    source = f"git+{CHECKOUT.as_uri()}"
    if kind == "wheel":
        # By way of the source distribution, so that this is checked too.
        output_of("uv", "build", "--out-dir", tmp_path, folder=CHECKOUT)
        (source,) = tmp_path.glob("*.whl")
    output_of("uv", "venv", "--python", python, "env", folder=tmp_path)
    install = ("uv", "pip", "install", "--python", "env", "--constraints", CHECKOUT / "pins.txt")
    output_of(*install, source, folder=tmp_path)
    return tmp_path / "env" / "bin" / "pincom"


def test_an_install_migrates_trains_predicts_and_runs_the_demo(pincom, tmp_path):
    (tmp_path / "cells.csv").write_bytes(tables.table(90, labelled=True))
    output_of(pincom, "train", "cells.csv", "--name", "cells", folder=tmp_path)
    assert (
        len(output_of(pincom, "predict", "cells", "cells.csv", folder=tmp_path).splitlines()) == 91
    )

    with Server([pincom, "demo"], clean_environment(), tmp_path / "demo.log", free_port()) as demo:
        demo.wait_for_port(demo.port)
        printed = re.findall(r"^  ((?:curl|PINCOM_HOME=).*)", demo.log.read_text(), re.MULTILINE)
        one, batch, offline = (output_of("bash", "-c", line, folder="/") for line in printed)
        assert json.loads(one)["predictions"][0]["predicted_class"]
        assert demo.api.result(json.loads(batch)["id"]) == offline
        assert "swagger" in demo.api.get("/docs").text
        assert demo.api.get("/", follow_redirects=True).is_success


def test_the_manual_s_tool_install_gives_the_command(tmp_path):
    places = {"UV_TOOL_DIR": str(tmp_path / "tools"), "UV_TOOL_BIN_DIR": str(tmp_path / "bin")}
    script = manual.examples("deployment.md", "sh", "Pinned versions")
    # The manual's command must choose its Python by itself, whichever one uv would prefer.
    manual.run_shell(script, CHECKOUT, UV_PYTHON=NEWEST_PYTHON, **places)
    (tmp_path / "cells.csv").write_bytes(tables.table(9))
    found = output_of(
        tmp_path / "bin" / "pincom", "inspect", "cells.csv", "--json", folder=tmp_path
    )
    assert json.loads(found)["rows"] == 9


def instructions(keyword):
    return re.findall(rf"^{keyword} +(.*)", DOCKERFILE, re.MULTILINE)


def test_the_dockerfiles_commands_install_and_serve_from_a_read_only_folder(tmp_path):
    """Without an engine: as written, but for the image's folders, which move under `tmp_path`."""

    def moved(text):
        return re.sub(r"(?<![\w}])(/opt/pincom|/data)\b", rf"{tmp_path}\1", text)

    source = tmp_path / "src"
    source.mkdir()
    settings = (pair.split("=") for line in instructions("ENV") for pair in moved(line).split())
    variables = dict(settings) | {"UV_PYTHON": sys.executable, "UV_NO_CACHE": "0"}
    path = variables.pop("PATH").replace("$PATH", clean_environment()["PATH"])
    for keyword, text in re.findall(r"^(COPY|RUN) +(?!--from)(.*)", DOCKERFILE, re.MULTILINE):
        if keyword == "COPY":
            for name in text.split()[:-1]:
                copy = shutil.copytree if (CHECKOUT / name).is_dir() else shutil.copy
                copy(CHECKOUT / name, source / name)
        elif text.startswith("uv "):
            output_of(
                "sh",
                "-c",
                text.replace("uv pip", "env -u UV_PYTHON uv pip"),
                folder=source,
                **variables,
            )
    shutil.rmtree(source)
    Path(variables["TMPDIR"]).mkdir(parents=True)

    variables["PATH"] = path
    read_only = with_mount("--bind -o ro", variables["VIRTUAL_ENV"], variables["VIRTUAL_ENV"])
    command, port = [*read_only, *json.loads(instructions("CMD")[0])], free_port()
    with Server(command, clean_environment(**variables), tmp_path / "api.log", port) as server:
        server.wait_for_port(port)
        check = instructions("HEALTHCHECK")[0].partition("CMD")[2].replace("8000", str(port))
        unreachable = f"http://127.0.0.1:{free_port()}"
        output_of(*json.loads(check), folder=tmp_path, http_proxy=unreachable, **variables)
        assert server.api.get("/v1/models").status_code == 401
        key = output_of(
            "pincom", "keys", "create", "me", "--scope", "admin", folder="/", **variables
        )
        api = Api(port, key.decode().strip())
        api.done(api.train("cells"))
        assert api.predict().status_code == 200
