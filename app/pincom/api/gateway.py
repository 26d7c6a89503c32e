"""The one ASGI layer in front of every route: request id, access, limits, metrics and log."""

import logging
import random
import re
import time
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pincom.api.access import is_public
from pincom.api.bodies import checked_upload
from pincom.api.failures import EXPECTED, error_response
from pincom.api.ignored_input import check_headers, check_query
from pincom.api.routes.predict import PREDICT_PATH, predict
from pincom.api.service import Service
from pincom.logs import fields, write_line

logger = logging.getLogger(__name__)

_PREDICT = re.compile(PREDICT_PATH.format(name="([^/]+)"))
# Too short for a key, so that none can reach the log this way.
_REQUEST_ID = re.compile(rb"[\w.-]{1,40}")
_SAFETY_HEADERS = [(b"x-content-type-options", b"nosniff"), (b"x-frame-options", b"SAMEORIGIN")]


class Gateway:
    def __init__(self, app: ASGIApp, service: Service) -> None:
        self.app = app
        self.service = service
        self._prefix = service.settings.path_prefix

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        start, status = time.perf_counter(), 0
        headers = dict(scope["headers"])
        request_id = headers.get(b"x-request-id", b"")
        if not _REQUEST_ID.fullmatch(request_id):
            request_id = b"%016x" % random.getrandbits(64)
        scope.update(service=self.service, header_map=headers, request_id=request_id.decode())

        async def stamped(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                own = (b"x-request-id", request_id)
                message["headers"] = [*message["headers"], own, *_SAFETY_HEADERS]
                if status == 307:
                    self._redirect_by_path(message)
            await send(message)

        try:
            await self._admit_and_route(scope, receive, stamped)
        except Exception as error:
            if not isinstance(error, EXPECTED):
                logger.exception("request raised", extra=fields(request_id=scope["request_id"]))
            if not status:
                await error_response(scope, error)(scope, receive, stamped)
        self._account(scope, status, time.perf_counter() - start)

    async def _admit_and_route(self, scope: Scope, receive: Receive, send: Send) -> None:
        service, headers, path = self.service, scope["header_map"], scope["path"]
        service.access.check_site(headers)
        if prefix := self._prefix:
            if path == prefix:  # the page's links are relative, and need the last slash
                await RedirectResponse("/")(scope, receive, send)
                return
            # Some proxies strip the prefix, and others pass it on.
            path = scope["path"] = path[len(prefix) :] if path.startswith(f"{prefix}/") else path
            if path == "/docs":  # the one page whose links start at the root
                scope.update(root_path=prefix, path=prefix + path)
        if not is_public(path):
            scope["caller"] = await service.access.identify(headers)
        if len(headers) < len(scope["headers"]):
            check_headers(scope)
        if scope["method"] == "POST" and (match := _PREDICT.fullmatch(path)):
            # Through FastAPI's routing, a busy server answers at least a quarter fewer requests.
            scope["route_path"] = PREDICT_PATH
            if scope["query_string"]:
                check_query(scope, (), takes_body=True)
            response = await predict(Request(scope, receive), match[1])
            await response(scope, receive, send)
            return
        limit = service.settings.max_upload_bytes
        await self.app(scope, checked_upload(scope, receive, limit), send)

    def _redirect_by_path(self, message: Message) -> None:
        """Only the client knows the scheme and the host by which it reached a proxy."""
        headers = MutableHeaders(scope=message)
        target = urlsplit(headers["location"])
        headers["location"] = self._prefix + target._replace(scheme="", netloc="").geturl()

    def _account(self, scope: Scope, status: int, seconds: float) -> None:
        # The route's pattern stands for the path, which holds whatever the caller typed.
        route = scope.get("route_path") or getattr(scope.get("route"), "path", "other")
        self.service.metrics.count_request(route, status, seconds)
        if logger.isEnabledFor(logging.INFO):
            line = {
                "request_id": scope["request_id"],
                "method": scope["method"],
                "route": route,
                "status": status,
                "milliseconds": round(seconds * 1000, 3),
                "caller": scope["caller"].actor if "caller" in scope else None,
                "model": scope.get("model"),
                "code": scope.get("error_code"),
            }
            write_line("info", "request", line)
