"""A private PostgreSQL server, reached through a socket in its own folder."""

import os
import shutil
import subprocess
import tempfile
import uuid
from pathlib import Path


def find_binaries():
    on_path = shutil.which("initdb")
    found = [Path(on_path)] if on_path else sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    return found[-1].resolve().parent if found else None


class Postgres:
    def __enter__(self):
        # Short, as a socket's path is limited to about 100 bytes.
        self.folder = Path(tempfile.mkdtemp(prefix="pincom-pg-"))
        # PostgreSQL refuses to run as root.
        self._user = "postgres" if os.geteuid() == 0 else None
        if self._user:
            shutil.chown(self.folder, self._user)
        self._run("initdb", "--no-sync", "--auth=trust", "--username=pincom", "--encoding=UTF8")
        self.start()
        return self

    def __exit__(self, *_):
        self.crash()
        shutil.rmtree(self.folder)

    def start(self):
        # The tests crash the server and never the machine, so nothing needs to reach the disk.
        options = f"-c fsync=off -c listen_addresses='' -c unix_socket_directories={self.folder}"
        self._run("pg_ctl", "start", "--wait", "--log=log", f"--options={options}")

    def crash(self):
        if (self.folder / "data" / "postmaster.pid").exists():
            self._run("pg_ctl", "stop", "--mode=immediate")

    def new_database(self, *options):
        name = f"test_{uuid.uuid4().hex}"
        self._run("createdb", f"--host={self.folder}", "--username=pincom", *options, name)
        return f"postgresql://pincom@/{name}?host={self.folder}"

    def _run(self, program, *arguments):
        subprocess.run(
            [find_binaries() / program, *arguments],
            env={"PGDATA": str(self.folder / "data"), "LC_ALL": "C"},
            cwd=self.folder,
            user=self._user,
            stdout=subprocess.DEVNULL,
            check=True,
        )
