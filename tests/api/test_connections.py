import asyncio
import socket
import threading
import time
from contextlib import suppress

import pytest
import uvicorn

from pincom.api.connections import WatchedProtocol
from tests.harness.processes import PATIENCE_SECONDS, wait_for

IDLE, LARGE = 0.4, 2**25


def head(path="/", length=0, more=b""):
    return b"POST %s HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n%s\r\n" % (
        path.encode(),
        length,
        more,
    )


async def application(scope, receive, send):
    """The path says what it is slow at, or that it refuses or answers at length."""
    path = scope["path"]
    await asyncio.sleep(3 * IDLE * (path == "/slow-to-read"))
    while path != "/refusing" and (await receive()).get("more_body"):
        pass
    await asyncio.sleep(3 * IDLE * (path == "/slow-to-answer"))
    await send({"type": "http.response.start", "status": 200, "headers": []})
    await send({"type": "http.response.body", "body": bytes(LARGE * (path == "/large")) + b"end"})


@pytest.fixture
def server():
    config = uvicorn.Config(
        application, http=WatchedProtocol, timeout_keep_alive=IDLE, lifespan="off", log_config=None
    )
    server = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server.address = listener.getsockname()
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        wait_for(lambda: server.started)
        yield server
        server.should_exit = server.force_exit = True
        thread.join()


@pytest.fixture
def client(server):
    with socket.create_connection(server.address, PATIENCE_SECONDS) as connection:
        yield connection


def until_closed(client, pause=0):
    received = bytearray()
    with suppress(ConnectionResetError):
        while chunk := client.recv(2**19):
            received += chunk
            time.sleep(pause)
    return bytes(received)


@pytest.mark.parametrize("sent", [b"", head()[:20], head(length=9) + b"half"])
def test_a_client_that_falls_silent_is_dropped(client, sent):
    client.sendall(sent)
    assert until_closed(client) == b""


@pytest.mark.parametrize(
    "start", [b"GET / HTTP/1.1\r\nX: ", head() + b"GET /", head("/refusing", 10**6)]
)
def test_dripping_headers_or_a_refused_body_earns_no_time(client, start):
    def drip():
        for _ in range(200):
            time.sleep(IDLE / 8)
            client.sendall(b"x")

    client.sendall(start)
    with pytest.raises(ConnectionError):
        drip()


def test_endless_headers_are_refused(client):
    client.sendall(b"GET / HTTP/1.1\r\nX: " + b"x" * 2**20)
    assert b"larger than 1 MiB" in until_closed(client)


def test_a_client_that_stops_reading_is_dropped(server, client):
    client.sendall(head("/large"))
    client.recv(1)
    wait_for(lambda: not server.server_state.connections)
    assert len(until_closed(client)) < LARGE


def test_a_slow_reader_gets_the_whole_answer(client):
    client.sendall(head("/large"))
    assert b"end" in until_closed(client, pause=IDLE / 16)[LARGE:]


def test_a_slow_upload_that_moves_is_answered(client):
    client.sendall(head(length=12))
    for _ in range(12):
        time.sleep(IDLE / 4)
        client.sendall(b"x")
    assert b"end" in until_closed(client)


@pytest.mark.parametrize("path", ["/slow-to-read", "/slow-to-answer"])
def test_the_servers_own_slowness_does_not_count(client, path):
    client.sendall(head(path, LARGE) + bytes(LARGE))
    assert b"end" in until_closed(client)


def test_a_client_may_wait_to_be_told_to_continue(client):
    client.sendall(head("/slow-to-read", 1, b"Expect: 100-continue\r\n"))
    assert b"100 Continue" in client.recv(100)


def test_pincom_serve_drops_a_silent_client_after_the_time_set(sqlite_deployment):
    server = sqlite_deployment.serve("--no-jobs", "--workers", "2", idle_seconds=1)
    with socket.create_connection(("127.0.0.1", server.port), 30) as client:
        client.sendall(head("/v1/models/cells/predict", 9) + b"half")
        assert until_closed(client) == b""
    assert server.api.get("/healthz").is_success
    assert '"level":"error"' not in server.log.read_text()
