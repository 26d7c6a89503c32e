"""Files that are sent once and given to several jobs. Each job takes a copy of its own."""

import json
import re
import shutil
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from pincom.artifacts.store import Store, made_at, made_before, new_id
from pincom.errors import NotFoundError, UnavailableError
from pincom.settings import MIB

KEPT_SECONDS = 3600

_ID = re.compile(r"[0-9a-f]{32}")


@dataclass(frozen=True)
class SentFile:
    """The content of a file, and the name that messages call it by."""

    name: str
    stream: BinaryIO

    def save(self, path: Path) -> None:
        with path.open("wb") as saved:
            shutil.copyfileobj(self.stream, saved, MIB)


def keep(store: Store, file: SentFile, owner: str, most: int) -> tuple[str, float]:
    """The id of a new upload, and when it expires. Only the newest `most` are kept."""
    upload_id = new_id()
    with store.publish(f"uploads/{upload_id}") as folder:
        file.save(folder / "file")
        (folder / "about.json").write_text(json.dumps({"name": file.name, "owner": owner}))
    expire(store, most)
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


def expire(store: Store, most: int) -> None:
    newest_first = sorted(filter(_ID.fullmatch, store.names("uploads")), reverse=True)
    for place, name in enumerate(newest_first):
        if place >= most or made_before(name, time.time() - KEPT_SECONDS):
            store.remove(f"uploads/{name}")
