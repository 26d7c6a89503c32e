"""Servers and workers, as real processes, that share one database and one store."""

import json
import sys
from contextlib import ExitStack

import httpx

from pincom.registry import keys
from pincom.registry.catalog import Registry
from pincom.settings import Settings
from tests.harness import tables
from tests.harness.processes import (
    PATIENCE_SECONDS,
    PINCOM,
    Program,
    clean_environment,
    free_port,
    output_of,
    wait_for,
)

ENDED = ("done", "failed", "cancelled")


class Api(httpx.Client):
    def __init__(self, port, key=None):
        super().__init__(
            base_url=f"http://127.0.0.1:{port}",
            headers={"Authorization": f"Bearer {key}"} if key else {},
            timeout=PATIENCE_SECONDS,
            trust_env=False,
            # Nothing here speaks TLS, and loading the certificates is slow.
            verify=False,
        )

    def predict(self, model="cells", rows=1, **options):
        return self.post(f"/v1/models/{model}/predict", json=tables.request_body(rows, **options))

    def upload(self, path, content, **options):
        return self.post(path, files={"file": ("cells.csv", content)}, data=options)

    def submit(self, path, content, **options):
        response = self.upload(path, content, **options)
        assert response.status_code == 202, response.text
        return response.json()["id"]

    def batch(self, rows=30, model="cells", **options):
        return self.submit(f"/v1/models/{model}/batches", tables.table(rows, seed=1), **options)

    def train(self, model, options=tables.QUICK, rows=90):
        labelled = tables.table(rows, labelled=True)
        return self.submit(f"/v1/models/{model}/trainings", labelled, **options)

    def job(self, job_id):
        return self.get(f"/v1/jobs/{job_id}").raise_for_status().json()

    def wait(self, job_id, until=lambda job: job["status"] in ENDED):
        def reached():
            job = self.job(job_id)
            assert until(job) or job["status"] not in ENDED, job
            return until(job) and job

        return wait_for(reached, f"job {job_id}")

    def done(self, job_id):
        job = self.wait(job_id)
        assert job["status"] == "done", job
        return job

    def result(self, job_id):
        self.done(job_id)
        return self.get(f"/v1/jobs/{job_id}/result").raise_for_status().content

    def metric(self, name, **labels):
        from prometheus_client.parser import text_string_to_metric_families

        families = text_string_to_metric_families(self.get("/metrics").raise_for_status().text)
        samples = (sample for family in families for sample in family.samples)
        return sum(
            s.value for s in samples if s.name == name and labels.items() <= s.labels.items()
        )


class Server(Program):
    def __init__(self, command, environment, log, port):
        super().__init__([*command, "--port", str(port)], environment, log)
        self.port = port
        self.api = Api(port)

    def __exit__(self, *_):
        self.api.close()
        super().__exit__()

    def log_lines(self):
        return [json.loads(line) for line in self.log.read_text().splitlines()]


class Deployment(ExitStack):
    """Keyword arguments are settings: here for all processes, or in `serve` and `work` for one."""

    def __init__(self, folder, **settings):
        super().__init__()
        self.folder = folder
        # A killed process cannot remove its temporary files.
        self.variables = {"TMPDIR": str(folder)}
        self._values = {"home": folder / "home", "job_slots": 1, "refresh_seconds": 0.1, **settings}
        self.settings = Settings(**self._values)
        self.registry = self.enter_context(Registry.open(self.settings))
        self._started = 0

    def environment(self, **settings):
        named = {
            f"PINCOM_{name.upper()}": str(value)
            for name, value in (self._values | settings).items()
            if value is not None
        }
        return clean_environment(**self.variables, **named)

    def serve(self, *flags, port=None, wait=True, launcher=(), **settings):
        command, port = [*launcher, *PINCOM, "serve", *flags], port or free_port()
        server = Server(command, self.environment(**settings), self._log("server"), port)
        self.enter_context(server)
        if wait:
            server.wait_for_port(port)
        return server

    def work(self, **settings):
        worker = Program([*PINCOM, "worker"], self.environment(**settings), self._log("worker"))
        return self.enter_context(worker)

    def run(self, *arguments, **settings):
        """A command's standard output."""
        return output_of(*PINCOM, *arguments, **self.environment(**settings))

    def run_python(self, program):
        return output_of(sys.executable, "-c", program, **self.environment())

    def add_model(self, name="cells", swapped=False):
        return self.registry.register(name, tables.trained(swapped))

    def add_key(self, name, scope):
        with self.registry.database.writing() as connection:
            return keys.create(connection, name, scope)

    def _log(self, kind):
        self._started += 1
        return self.folder / f"{kind}{self._started}.log"


def corrupt(registry, version, part="scorer.joblib"):
    """Flip one bit in a stored file, and return a function that undoes that."""
    file = registry.store.fetch(f"{version.artifact_key}/{part}")
    sound = file.read_bytes()
    middle = len(sound) // 2
    file.write_bytes(sound[:middle] + bytes([sound[middle] ^ 1]) + sound[middle + 1 :])
    return lambda: file.write_bytes(sound)
