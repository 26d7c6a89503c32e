"""Files that are sent once and given to several jobs. Each job takes a copy of its own."""

import hashlib
import json
import os
import re
import shutil
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from pincom.artifacts.store import Store, made_at, made_before, new_id
from pincom.errors import BusyError, NotFoundError, UnavailableError
from pincom.settings import MIB

KEPT_SECONDS = 3600

_ID = re.compile(r"[0-9a-f]{32}")


@dataclass(frozen=True)
class SentFile:
    """The content of a file, and the name that messages call it by."""

    name: str
    stream: BinaryIO

    def size(self) -> int:
        size = self.stream.seek(0, os.SEEK_END)
        self.stream.seek(0)
        return size

    def save(self, path: Path) -> None:
        with path.open("wb") as saved:
            shutil.copyfileobj(self.stream, saved, MIB)


def keep(
    store: Store, file: SentFile, owner: str, most_each: int, most_in_all: int
) -> tuple[str, float]:
    """The id of a new upload, and when it expires. It displaces only its owner's oldest."""
    # With the owner's mark in the name, one listing tells whose each upload is.
    mark = hashlib.sha256(owner.encode()).hexdigest()[:8]
    upload_id = new_id()[: -len(mark)] + mark
    with store.publish(f"uploads/{upload_id}") as folder:
        file.save(folder / "file")
        (folder / "about.json").write_text(json.dumps({"name": file.name, "owner": owner}))
    # Counted afterwards, so that uploads that arrive together see each other.
    others = [name for name in expire(store) if name != upload_id]
    own = [name for name in others if name.endswith(mark)]
    displaced = own[most_each - 1 :]
    if len(others) - len(displaced) >= most_in_all:
        store.remove(f"uploads/{upload_id}")
        raise BusyError(
            f"The server holds {most_in_all:,} uploads, the limit set by PINCOM_MAX_KEPT_UPLOADS. "
            "Send the matrix as `file` with each job, or try again when some have expired.",
            "uploads_full",
        )
    for name in displaced:
        store.remove(f"uploads/{name}")
    return upload_id, made_at(upload_id) + KEPT_SECONDS


def reopen(store: Store, upload_id: str, owner: str) -> SentFile:
    """The caller closes its stream. Somebody else's upload looks like one that has expired."""
    if _ID.fullmatch(upload_id) and not made_before(upload_id, time.time() - KEPT_SECONDS):
        with suppress(UnavailableError), store.open(f"uploads/{upload_id}/about.json") as stream:
            about = json.load(stream)
            if about["owner"] == owner:
                return SentFile(about["name"], store.open(f"uploads/{upload_id}/file"))
    raise NotFoundError(
        "There is no such upload; they expire within an hour. Send the file again.",
        "unknown_upload",
    )


def expire(store: Store) -> list[str]:
    """Remove the uploads whose time is up, and return the rest, newest first."""
    kept = []
    for name in sorted(filter(_ID.fullmatch, store.names("uploads")), reverse=True):
        if made_before(name, time.time() - KEPT_SECONDS):
            store.remove(f"uploads/{name}")
        else:
            kept.append(name)
    return kept
