"""Who is calling: the holder of a key or, on a keyless server, somebody on this machine."""

import re
from collections.abc import Mapping

from anyio import to_thread

from pincom.database import Database
from pincom.errors import AuthenticationError, ForbiddenError
from pincom.registry import keys
from pincom.registry.keys import Caller
from pincom.schemas.server import KeyScope

LOCAL_CALLER = Caller("local", "admin")

_LOOPBACK_HOST = re.compile(
    rb"(localhost\.?|127(\.[0-9]{1,3}){3}|\[::1\])(:[0-9]{1,5})?", re.IGNORECASE
)
# What proxies and tunnels add. The connection of such a request is local, and its sender is not.
_FORWARDING_HEADERS = frozenset(
    b"forwarded via x-real-ip x-client-ip true-client-ip cf-connecting-ip x-forwarded "
    b"x-forwarded-for x-forwarded-host x-forwarded-port x-forwarded-prefix x-forwarded-proto "
    b"x-forwarded-scheme x-forwarded-server x-forwarded-ssl x-forwarded-user x-original-uri "
    b"x-original-url x-original-forwarded-for x-cluster-client-ip x-envoy-external-address".split()
)
_PUBLIC_PATHS = frozenset(
    ("/", "/docs", "/openapi.json", "/healthz", "/readyz", "/v2/health/live", "/v2/health/ready")
)
_PUBLIC_FOLDERS = ("/static/", "/static-offline-docs/")


def is_public(path: str) -> bool:
    """Health, the documentation and the web page's files reveal nothing, and need no key."""
    return path in _PUBLIC_PATHS or path.startswith(_PUBLIC_FOLDERS)


def require(caller: Caller, scope: KeyScope) -> None:
    if not caller.may(scope):
        raise ForbiddenError(
            f"This needs a key of scope {scope}, and yours is {caller.scope}. Ask for one made "
            f"with `pincom keys create NAME --scope {scope}`.",
            "insufficient_scope",
        )


class Access:
    """Holds the keys in memory, so that a known key costs no query and outlasts an outage."""

    def __init__(self, database: Database, require_key: bool) -> None:
        self._database = database
        self._require_key = require_key
        self._callers: dict[str, Caller] = {}

    def refresh(self) -> None:
        with self._database.reading() as connection:
            self._callers = keys.callers(connection)

    def check_site(self, headers: Mapping[bytes, bytes]) -> None:
        """Without keys, refuse what a web page elsewhere can make a browser send.

        Such a page names itself in Origin or, if it points its own DNS name at this machine,
        in Host. With keys there is nothing to check, as a browser never adds one by itself.
        """
        if self._require_key:
            return
        host = headers.get(b"host", b"")
        if not _LOOPBACK_HOST.fullmatch(host):
            raise ForbiddenError(
                "Without keys this server answers only to localhost or 127.0.0.1. To reach it "
                "by another name, set PINCOM_REQUIRE_KEY=true.",
                "foreign_host",
            )
        if headers.get(b"origin") not in (None, b"http://" + host):
            raise ForbiddenError(
                "Without keys this server refuses requests from pages of other sites. Use its "
                "own page, or a program.",
                "foreign_origin",
            )

    def needs_key(self, headers: Mapping[bytes, bytes]) -> bool:
        return self._require_key or not _FORWARDING_HEADERS.isdisjoint(headers)

    async def identify(self, headers: Mapping[bytes, bytes]) -> Caller:
        authorization = headers.get(b"authorization")
        if authorization is None and not self.needs_key(headers):
            return LOCAL_CALLER
        scheme, _, key = (authorization or b"").partition(b" ")
        if scheme.lower() != b"bearer":
            proxied = not self._require_key and self.needs_key(headers)
            cause = "This request came through a proxy, so it needs a key. " if proxied else ""
            raise AuthenticationError(
                f"{cause}Send a key as `Authorization: Bearer KEY`. Make one on the server with "
                "`pincom keys create NAME --scope predict`.",
                "missing_key",
            )
        digest = keys.digest_of(key.strip())
        caller = self._callers.get(digest) or await to_thread.run_sync(self._look_up, digest)
        if caller is None:
            raise AuthenticationError(
                "This key is unknown or revoked. Check it, or ask for a new one.", "unknown_key"
            )
        return caller

    def _look_up(self, digest: str) -> Caller | None:
        """Find a key that was made since the last refresh."""
        with self._database.reading() as connection:
            return keys.callers(connection).get(digest)
