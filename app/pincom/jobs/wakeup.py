"""How a server tells the worker beside it of a new job. Workers elsewhere only poll."""

import selectors
import socket
from contextlib import suppress


class Wakeup:
    """May be handed to a spawned process. One that is lost only delays a job until the poll."""

    def __init__(self) -> None:
        self._sender, self._receiver = socket.socketpair()

    def send(self) -> None:
        with suppress(OSError):
            # Set at each use, as a socket that is handed to another process forgets it.
            self._sender.setblocking(False)
            self._sender.send(b"!")

    def wait(self, seconds: float) -> None:
        """Return at a wakeup, or after `seconds`."""
        with selectors.DefaultSelector() as selector:
            selector.register(self._receiver, selectors.EVENT_READ)
            # Another slot may have answered the same wakeup.
            with suppress(BlockingIOError):
                if selector.select(seconds):
                    self._receiver.setblocking(False)
                    self._receiver.recv(1)

    def close(self) -> None:
        self._sender.close()
        self._receiver.close()
