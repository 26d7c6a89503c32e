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


def is_public(path: str) -> bool:
    """Health, the documentation and the web page's files reveal nothing, and need no key."""
    return not path.startswith(("/v1", "/v2", "/metrics")) or path.startswith("/v2/health/")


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

    async def identify(self, authorization: bytes | None) -> Caller:
        if authorization is None and not self._require_key:
            return LOCAL_CALLER
        scheme, _, key = (authorization or b"").partition(b" ")
        if scheme.lower() != b"bearer":
            raise AuthenticationError(
                "Send a key as `Authorization: Bearer KEY`. Make one on the server with "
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
