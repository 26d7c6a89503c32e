"""Folders of files under keys that pincom makes up, on a disk or behind fsspec."""

import copy
import secrets
import shutil
import time
from collections.abc import Container, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, Self, cast

from pincom.errors import InputError, UnavailableError
from pincom.platforms import flush_to_disk
from pincom.settings import Settings


def new_id() -> str:
    """An unguessable name that tells when it was made, so leftovers can be dated on any store."""
    return f"{int(time.time() * 1000):012x}{secrets.token_hex(10)}"


def made_at(name: str) -> float:
    """When `new_id` gave this name, in seconds since 1970."""
    return int(name[:12], 16) / 1000


def made_before(name: str, moment: float) -> bool:
    """Whether `name` came from `new_id` before `moment`. False for anybody else's file."""
    try:
        return len(name) == 32 and made_at(name) < moment
    except ValueError:
        return False


def storage_error(error: BaseException) -> UnavailableError:
    cause = getattr(error, "strerror", None) or error
    return UnavailableError(
        f"The file store cannot be used ({cause}). Free disk space or restore access to it, "
        "then try again.",
        "storage_unavailable",
    )


class Store:
    """A folder on this machine, or one that several machines mount."""

    _failures: tuple[type[Exception], ...] = (OSError,)

    def __init__(self, root: Path) -> None:
        self._root = root
        self.scratch_root = root / "scratch"

    def working_for(self, job_id: str) -> Self:
        """This store, with all unfinished files in one folder that `remove_scratch` removes."""
        store = copy.copy(self)
        store.scratch_root = self.scratch_root / job_id
        return store

    def remove_scratch(self, job_id: str) -> None:
        shutil.rmtree(self.scratch_root / job_id, ignore_errors=True)

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """An empty local folder, gone after the block."""
        folder = self.scratch_root / new_id()
        try:
            with self._explained():
                folder.mkdir(parents=True)
                yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    @contextmanager
    def publish(self, key: str) -> Iterator[Path]:
        """A local folder to fill. Its files are safely under `key` when the block ends."""
        with self.scratch() as folder:
            yield folder
            self._put(folder, key)

    def fetch(self, key: str) -> Path:
        """Where the file `key` lies on this machine, if it exists."""
        return self._root / key

    def forget(self, key: str) -> None:
        """Drop the copies that `fetch` made of the folder `key`."""

    def copies(self, key: str) -> set[str]:
        """The keys of the folders in `key` that `fetch` made copies of."""
        return set()

    def open(self, key: str) -> BinaryIO:
        with self._explained():
            return self.fetch(key).open("rb")

    def names(self, key: str) -> list[str]:
        folder = self._root / key
        with self._explained():
            return [entry.name for entry in folder.iterdir()] if folder.is_dir() else []

    def remove(self, key: str) -> None:
        shutil.rmtree(self._root / key, ignore_errors=True)

    def clear_scratch(self, before: float, keep: Container[str] = ()) -> None:
        """Remove what killed processes left half-written."""
        for folder in self.scratch_root.glob("*"):
            if made_before(folder.name, before) and folder.name not in keep:
                shutil.rmtree(folder, ignore_errors=True)

    def _put(self, folder: Path, key: str) -> None:
        target = self._root / key
        target.parent.mkdir(parents=True, exist_ok=True)
        for path in (*folder.iterdir(), folder):
            flush_to_disk(path)
        folder.rename(target)
        for parent in Path(key).parents:
            flush_to_disk(self._root / parent)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except self._failures as error:
            raise storage_error(error) from error


class RemoteStore(Store):
    """An fsspec file system. Fetched files are copied to local disk, for the next reader."""

    def __init__(self, url: str, copies: Path) -> None:
        import fsspec

        super().__init__(copies)
        try:
            self._files, self._prefix = fsspec.url_to_fs(url, use_listings_cache=False)
        except (ImportError, ValueError) as error:
            raise UnavailableError(
                f"PINCOM_STORE_URL cannot be opened ({error}). For S3, install pincom with its "
                "`s3` extra.",
                "missing_extra",
            ) from error
        self._is_s3 = url.startswith("s3")
        if self._is_s3:
            from botocore.exceptions import BotoCoreError

            self._failures = (OSError, BotoCoreError)
            self._check_bucket()

    def _check_bucket(self) -> None:
        """Only a plain "no such bucket" counts: an outage, or narrow rights, show when used."""
        bucket = self._prefix.partition("/")[0]
        with suppress(*self._failures):
            try:
                self._files.call_s3("head_bucket", Bucket=bucket)
            except FileNotFoundError:
                raise InputError(
                    f"There is no bucket {bucket!r}. Correct PINCOM_STORE_URL, or create it.",
                    "bad_setting",
                ) from None

    def fetch(self, key: str) -> Path:
        local = self._root / key
        if not local.exists():
            with self.scratch() as folder, suppress(FileNotFoundError):
                self._files.get_file(f"{self._prefix}/{key}", str(folder / local.name))
                local.parent.mkdir(parents=True, exist_ok=True)
                (folder / local.name).replace(local)
        return local

    def forget(self, key: str) -> None:
        super().remove(key)

    def copies(self, key: str) -> set[str]:
        return {f"{key}/{name}" for name in super().names(key)}

    def open(self, key: str) -> BinaryIO:
        with self._explained():
            return cast(BinaryIO, self._files.open(f"{self._prefix}/{key}", "rb"))

    def names(self, key: str) -> list[str]:
        with self._explained(), suppress(FileNotFoundError):
            paths = self._files.ls(f"{self._prefix}/{key}", detail=False)
            return [path.rstrip("/").rpartition("/")[2] for path in paths]
        return []

    def remove(self, key: str) -> None:
        self.forget(key)
        with self._explained(), suppress(FileNotFoundError):
            self._files.rm(f"{self._prefix}/{key}", recursive=True)

    def _put(self, folder: Path, key: str) -> None:
        # S3 has no folders, and s3fs would make the bucket instead.
        if not self._is_s3:
            self._files.makedirs(f"{self._prefix}/{key}", exist_ok=True)
        for file in folder.iterdir():
            self._files.put_file(str(file), f"{self._prefix}/{key}/{file.name}")


def open_store(settings: Settings) -> Store:
    url = settings.store_url
    if url is None:
        return Store(settings.home)
    if "://" in url and not url.startswith("file://"):
        return RemoteStore(url, settings.home / "copies")
    return Store(Path(url.removeprefix("file://")).absolute())
