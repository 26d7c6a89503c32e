"""Close connections whose client has stalled. uvicorn times only the gap after a response."""

import asyncio

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

_CHECKS = 4
_MOST_HEADER_BYTES = 2**20


class WatchedProtocol(HttpToolsProtocol):
    """Drops a client that keeps the server waiting for the keep-alive time, with no progress.

    Progress is a complete set of headers, a piece of a body, or a piece of an answer taken. Part
    of a header is none, or it could be dripped for ever.
    """

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._steps = self._header_bytes = self._idle_checks = 0
        self._seen = (0, 0)
        self._check_later()

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes | memoryview) -> None:
        self._header_bytes += len(data)
        super().data_received(data)
        # httptools would gather headers until the memory is full.
        if self._header_bytes > _MOST_HEADER_BYTES:
            self.send_400_response("The headers are larger than 1 MiB. Send data in the body.")

    def on_headers_complete(self) -> None:
        self._header_bytes = self._idle_checks = 0
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._header_bytes = 0
        # The rest of a refused request is thrown away, and earns no more time.
        if not self.cycle.response_complete:
            self._steps += 1
        super().on_body(body)

    def resume_writing(self) -> None:
        self._steps += 1
        super().resume_writing()

    def _check_later(self) -> None:
        self._timer = self.loop.call_later(self.timeout_keep_alive / _CHECKS, self._check)

    def _check(self) -> None:
        """Checks are counted, not seconds, so a pause of the server's own is not the client's."""
        state = (self._steps, self.transport.get_write_buffer_size())
        stalled = state == self._seen and self._waits_for_client()
        self._seen, self._idle_checks = state, self._idle_checks + 1 if stalled else 0
        # One more than a full time's worth, as the first may come just after a response.
        if self._idle_checks > _CHECKS:
            self.transport.abort()
        else:
            self._check_later()

    def _waits_for_client(self) -> bool:
        cycle = self.cycle
        if cycle is None or cycle.response_complete or self.transport.get_write_buffer_size():
            return True
        held_back = self.flow.read_paused or cycle.waiting_for_100_continue or self.pipeline
        return cycle.more_body and not held_back
