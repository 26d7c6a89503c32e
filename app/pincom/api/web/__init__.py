"""The web page: static files that use the public API, served under a strict content policy."""

from pathlib import Path

from fastapi import FastAPI
from starlette.requests import Request
from starlette.responses import Response
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

_LOCKED = "default-src 'none'; base-uri 'none'; form-action 'none'; frame-ancestors 'self'"
# Trusted types make the browser refuse `innerHTML` and its kin, so text cannot become markup.
_PAGE_POLICY = (
    f"{_LOCKED}; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "frame-src 'self'; require-trusted-types-for 'script'; trusted-types 'none'"
)
# A report brings its own styles and pictures, and may run no script.
_REPORT_FRAME = "report-frame.html"
_REPORT_POLICY = f"{_LOCKED}; style-src 'unsafe-inline'; img-src data:"


class _PageFiles(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        policy = _REPORT_POLICY if path == _REPORT_FRAME else _PAGE_POLICY
        response.headers["Content-Security-Policy"] = policy
        # Checked on every visit, or an upgrade would mix old modules with new ones.
        response.headers["Cache-Control"] = "no-cache"
        if path.endswith(".js"):
            # Windows' registry can call these text/plain, which browsers refuse for modules.
            response.headers["Content-Type"] = "text/javascript; charset=utf-8"
        return response


def mount_page(app: FastAPI) -> None:
    """Serve the page at `/`, and its files under `/static`."""
    files = _PageFiles(directory=Path(__file__).with_name("static"))

    async def page(request: Request) -> Response:
        return await files.get_response("index.html", request.scope)

    app.add_route("/", page, include_in_schema=False)
    app.mount("/static", files)
