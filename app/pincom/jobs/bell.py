"""How a server tells the worker beside it of a new job. Workers elsewhere only poll."""

import selectors
import socket
from contextlib import suppress


class Bell:
    """May be handed to a spawned process. A ring that is lost only delays a job until the poll."""

    def __init__(self) -> None:
        self._button, self._chime = socket.socketpair()

    def ring(self) -> None:
        with suppress(OSError):
            self._button.send(b"!", socket.MSG_DONTWAIT)

    def wait(self, seconds: float) -> None:
        """Return at a ring, or after `seconds`."""
        with selectors.DefaultSelector() as selector:
            selector.register(self._chime, selectors.EVENT_READ)
            # Another slot may have answered the same ring.
            with suppress(BlockingIOError):
                if selector.select(seconds):
                    self._chime.recv(1, socket.MSG_DONTWAIT)

    def close(self) -> None:
        self._button.close()
        self._chime.close()
