"""Start a program in a process group of its own, wait for things, and leave nothing running."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

PINCOM = [sys.executable, "-c", "from pincom.cli import main; main()"]
# Third-party clients and mock servers, whose requirements must not bind pincom's own.
PEERS = [
    *(
        "uv",
        "run",
        "--quiet",
        "--no-project",
        "--isolated",
        "--compile-bytecode",
        "--python",
        sys.executable,
    ),
    *("--with-requirements", str(Path(__file__).with_name("peer-pins.txt"))),
]
PATIENCE_SECONDS = 180


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(condition, what="the condition"):
    """The first true value of `condition()`. The deadline only keeps a failure from hanging."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return value


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def clean_environment(**variables):
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("PINCOM_", "AWS_", "FSSPEC_"))
        and not name.lower().endswith("proxy")
    }
    return inherited | variables


def output_of(*command, folder=None, **variables):
    """Run a command that must succeed, and return its standard output."""
    environment = clean_environment(**variables)
    done = subprocess.run([*map(str, command)], cwd=folder, env=environment, capture_output=True)
    assert done.returncode == 0, (done.stdout + done.stderr).decode()
    return done.stdout


def with_mount(*arguments):
    """A launcher that mounts something for its command alone, unseen by the rest of the machine."""
    script = f'mount {" ".join(map(str, arguments))} && exec "$@"'
    as_root = [] if os.geteuid() == 0 else ["--map-root-user"]
    launcher = ["unshare", *as_root, "--mount", "sh", "-c", script, "-"]
    if not shutil.which("unshare") or subprocess.run([*launcher, "true"]).returncode:
        pytest.skip("private mounts are not allowed here")
    return launcher


class Program:
    def __init__(self, command, environment, log):
        self.log = log
        with log.open("ab") as output:
            self.process = subprocess.Popen(
                command,
                env=environment,
                cwd=log.parent,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill_group()

    def wait_for_port(self, port):
        def listening():
            assert self.process.poll() is None, self.log.read_text()
            return is_listening(port)

        wait_for(listening, f"port {port}")

    def kill(self):
        """`kill -9` of the main process alone: its children must notice by themselves."""
        self.process.kill()
        self.process.wait()

    def stop(self):
        self.process.terminate()
        return self.process.wait(PATIENCE_SECONDS)

    def kill_group(self):
        if self.group():
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def group(self):
        """The living processes that this one started, and itself."""
        members = []
        for process in psutil.process_iter():
            with suppress(psutil.Error, OSError):
                ours = os.getsid(process.pid) == self.process.pid
                if ours and process.status() != psutil.STATUS_ZOMBIE:
                    members.append(process)
        return members

    def spawned(self):
        """Its Python children: task processes and, with --workers, server processes."""
        return [process for process in self.group() if "spawn_main" in " ".join(process.cmdline())]
