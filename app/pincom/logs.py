"""One JSON object a line on standard error, for the server and the workers."""

import logging
import sys
import time
import traceback
from typing import Any

from pydantic_core import to_json


def write_line(level: str, event: str, fields: dict[str, Any]) -> None:
    """Write without `logging`, whose records cost a tenth or more of the requests a second."""
    line = to_json({"time": time.time(), "level": level, "event": event, **fields}, fallback=str)
    try:
        sys.stderr.write(line.decode() + "\n")
    except OSError:
        # A full disk under the log must not fail the request that is being logged.
        return


class _JsonHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        fields = {"logger": record.name, **getattr(record, "fields", {})}
        if record.exc_info and (error := record.exc_info[1]):
            # The exception's text is left out, as it may quote expression values or a key.
            fields["exception"] = type(error).__name__
            fields["stack"] = [
                f"{frame.filename}:{frame.lineno} {frame.name}"
                for frame in traceback.extract_tb(error.__traceback__)
            ]
        write_line(record.levelname.lower(), record.getMessage(), fields)


def configure_logging(level: str) -> None:
    """Log pincom and uvicorn at `level`; other libraries quote data below WARNING."""
    logging.basicConfig(handlers=[_JsonHandler()], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    for name in ("pincom", "uvicorn"):
        logging.getLogger(name).setLevel(level.upper())


def fields(**values: object) -> dict[str, object]:
    """The `extra` argument that adds `values` to a record's line."""
    return {"fields": values}
