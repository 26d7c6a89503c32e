"""`pincom demo`."""

import json
import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from pincom import outputs
from pincom.cli.output_checks import tidy_when_stopped
from pincom.cli.results import open_registry, train_and_describe
from pincom.schemas.options import TrainOptions

if TYPE_CHECKING:
    pass


@click.command()
@click.option("--port", type=click.IntRange(1, 65535), default=8000, show_default=True)
def demo(port: int) -> None:
    """Train on bundled blood cells unless already done, then serve."""
    from pincom.cli.serve import run_server
    from pincom.settings import load_settings

    settings = load_settings()
    if "log_level" not in settings.model_fields_set:
        # A line for each request would scroll the instructions away.
        settings = settings.model_copy(update={"log_level": "warning"})
    _train_once()
    click.echo(_instructions(settings.home.resolve(), port))
    run_server(settings, host="127.0.0.1", port=port)


def _train_once() -> None:
    from pincom.workflows.demo import DEMO_MODEL, training_cells
    from pincom.workflows.train import fit_dataset

    with open_registry() as registry:
        if any(version.name == DEMO_MODEL for version in registry.versions()):
            return
    click.echo("Training on blood cells from Zheng et al. 2017 (10x Genomics).", err=True)
    cells, options = training_cells(), TrainOptions()
    train_and_describe(DEMO_MODEL, lambda _, progress: fit_dataset(cells, options, progress), True)


def _instructions(home: Path, port: int) -> str:
    """Write the held-out cells where the commands that are returned will find them."""
    from pincom.workflows.demo import DEMO_MODEL, held_out_cells, held_out_csv

    cells = held_out_cells()
    folder = home / "demo"
    folder.mkdir(exist_ok=True)
    request, table = folder / "cell.json", folder / "cells.csv"
    values = dict(zip(cells.features, cells.values[0].tolist(), strict=True))
    sample = {"id": cells.ids[0], "values": values}
    with tidy_when_stopped([request, table]):
        outputs.write(request, json.dumps({"samples": [sample], "precision": 0.9}))
        outputs.write(table, held_out_csv())
    address = f"http://127.0.0.1:{port}"
    model = f"{address}/v1/models/{DEMO_MODEL}"
    json_type = "Content-Type: application/json"
    # Another terminal has neither this working directory nor, perhaps, this environment.
    program = Path(sys.argv[0]).resolve() if Path(sys.argv[0]).stem == "pincom" else "pincom"
    batch = shlex.join([str(program), "predict", DEMO_MODEL, str(table)])
    return f"""
{len(cells.ids)} cells were held out. In another terminal, classify one (it is {cells.labels[0]}):

  {shlex.join(["curl", "-s", f"{model}/predict", "-H", json_type, "-d", f"@{request}"])}

All of them as a batch job, whose calls are then at /v1/jobs/ID/result:

  {shlex.join(["curl", "-s", f"{model}/batches", "-F", f"file=@{table}", "-F", "precision=0.9"])}

Or without the server:

  PINCOM_HOME={shlex.quote(str(home))} {batch}

The API is described at {address}/docs.

Open {address} in a browser. Ctrl+C stops the server.
"""
