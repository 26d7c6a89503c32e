"""A closed-loop HTTP load on loopback, on bare sockets so that it takes little of the cores."""

import re
import selectors
import socket
import time
from dataclasses import dataclass
from itertools import cycle

import numpy as np

_LENGTH = re.compile(rb"content-length: *(\d+)", re.IGNORECASE)
_PATIENCE_SECONDS = 60


@dataclass(frozen=True)
class Load:
    per_second: float
    median: float
    p99: float


def drive(port: int, path: str, bodies: list[bytes], clients: int, seconds: float) -> Load:
    """Each client sends its next request once it has an answer. The first third warms up."""
    head = f"POST {path} HTTP/1.1\r\nHost: 127.0.0.1:{port}\r\nContent-Type: application/json\r\n"
    requests = cycle(f"{head}Content-Length: {len(b)}\r\n\r\n".encode() + b for b in bodies)
    latencies, begin = [], time.perf_counter() + seconds / 2
    with selectors.DefaultSelector() as selector:
        for _ in range(clients):
            link = socket.create_connection(("127.0.0.1", port))
            link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            selector.register(link, selectors.EVENT_READ, [time.perf_counter(), b""])
            link.sendall(next(requests))
        while selector.get_map():
            if not (ready := selector.select(_PATIENCE_SECONDS)):
                raise TimeoutError(f"no answer from {path}")
            for key, _ in ready:
                link, state = key.fileobj, key.data
                if not (received := link.recv(1 << 16)):
                    raise ConnectionError(f"{path} closed the connection")
                state[1] += received
                if not _is_complete(state[1]):
                    continue
                now = time.perf_counter()
                if now > begin + seconds:
                    selector.unregister(link)
                    link.close()
                    continue
                if now > begin:
                    latencies.append(now - state[0])
                state[:] = now, b""
                link.sendall(next(requests))
    return Load(len(latencies) / seconds, *np.quantile(latencies, (0.5, 0.99)))


def _is_complete(reply: bytes) -> bool:
    head, gap, body = reply.partition(b"\r\n\r\n")
    if gap and not head.startswith(b"HTTP/1.1 200"):
        raise RuntimeError(reply.decode()[:500])
    return bool(gap) and len(body) >= int(_LENGTH.search(head)[1])
