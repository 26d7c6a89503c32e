"""Mixed load at a steady rate. Fails on any error, or if memory keeps growing.

python -m tests.soak.load --minutes 10 --database postgresql
"""

import statistics
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import click

from tests.harness import tables
from tests.harness.deployment import Api
from tests.soak.kills import database_option, scratch_deployment

ALLOWED_GROWTH = 1.05
TENSOR = {"name": "x", "shape": [10, 8], "datatype": "FP64", "data": tables.draw(10)[2].tolist()}


def one_row(api):
    api.predict().raise_for_status()


def many_rows(api):
    api.predict(rows=1000).raise_for_status()


def tensor(api):
    api.post("/v2/models/cells/infer", json={"inputs": [TENSOR]}).raise_for_status()


def bad_input(api):
    assert api.predict(precision=7).status_code == 422


def batch(api):
    assert api.result(api.batch(5000)).count(b"\n") == 5001


def new_version(api):
    number = api.done(api.train("cells", rows=300))["version"]
    api.post(f"/v1/models/cells@{number}/promote").raise_for_status()
    if number > 3:
        api.delete(f"/v1/models/cells@{number - 3}").raise_for_status()


def monitoring(api):
    for path in ("/metrics", "/readyz", "/v1/models/cells", "/v1/jobs"):
        api.get(path).raise_for_status()


def repeat(action, port, per_second, deadline):
    outcomes = Counter()
    with Api(port) as api:
        while (start := time.monotonic()) < deadline:
            try:
                action(api)
                outcomes[action.__name__] += 1
            except Exception as error:
                outcomes["errors"] += 1
                click.echo(f"{action.__name__}: {error!r}", err=True)
            time.sleep(max(0, min(start + 1 / per_second, deadline) - time.monotonic()))
    return outcomes


@click.command(help=__doc__)
@click.option("--minutes", type=click.FloatRange(0.5, 240), default=10)
@click.option("--rate", type=click.IntRange(1, 2000), default=40, help="Single rows a second.")
@database_option
def main(minutes, rate, database):
    rates = {one_row: rate, tensor: rate / 4, bad_input: 2, many_rows: 0.5, monitoring: 0.5}
    rates |= {batch: 1 / 5, new_version: 1 / 15}
    with scratch_deployment(database) as deployment, ThreadPoolExecutor(len(rates)) as threads:
        deployment.add_model()
        server = deployment.serve("--workers", "2")
        deadline = time.monotonic() + minutes * 60
        runs = [threads.submit(repeat, act, server.port, rates[act], deadline) for act in rates]
        memory = []
        while time.monotonic() < deadline:
            memory.append(sum(process.memory_info().rss for process in server.group()) / 2**20)
            time.sleep(2)
        outcomes = sum((run.result() for run in runs), Counter())
        outcomes["errors"] += sum(line["level"] == "error" for line in server.log_lines())
    size = len(memory) // 5
    fifths = [round(statistics.median(memory[at * size : (at + 1) * size])) for at in range(5)]
    click.echo(f"{database}: {dict(outcomes)}\nResident MiB in each fifth of the run: {fifths}")
    # The first fifth holds the start-up, when every process is still importing.
    if outcomes["errors"] or fifths[-1] > fifths[1] * ALLOWED_GROWTH:
        raise click.ClickException("There were errors, or memory grew.")


if __name__ == "__main__":
    main()
