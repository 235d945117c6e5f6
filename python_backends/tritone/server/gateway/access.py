"""Who may call: whoever has a key or, when there is none, anyone but a stranger's web page."""

import ipaddress
from urllib.parse import urlsplit

from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection

from tritone.core.errors import quoted
from tritone.server.gateway.keys import Key, digest
from tritone.server.gateway.settings import Settings

_ADVICE = "add the origin to TRITONE_API_ORIGINS, or set TRITONE_API_KEY"


def check_key(connection: HTTPConnection, settings: Settings) -> Key | None:
    """The caller's key, or None if the gateway has none.

    A browser's WebSocket and <audio> cannot set a header, so the query can hold the key too.
    """
    if not settings.keys:
        return None
    scheme, _, token = connection.headers.get("authorization", "").partition(" ")
    offered = [connection.query_params.get("api_key", "").encode()]
    offered += [connection.headers.get("xi-api-key", "").encode("latin-1")]  # from ElevenLabs' clients
    offered += [token.strip().encode("latin-1")] * (scheme.lower() == "bearer")
    for each in offered:
        if key := settings.keys.get(digest(each)):
            return key
    raise HTTPException(401, "send this server's API key, as `Authorization: Bearer KEY`")


def check_origin(connection: HTTPConnection, settings: Settings, loopback: bool) -> None:
    """For a gateway without a key. `loopback` says that it listens only there."""
    host, origin = connection.headers.get("host"), connection.headers.get("origin")
    if loopback and host and not _is_ours(host, settings):
        raise HTTPException(403, f"this server is not known as {quoted(host)}; {_ADVICE}")
    if origin is None or origin in settings.origins or _is_own_page(connection, settings):
        return
    if not is_loopback(_hostname(origin)):
        raise HTTPException(403, f"a page on {quoted(origin)} cannot call this server; {_ADVICE}")


def check_store(connection: HTTPConnection, settings: Settings) -> None:
    """A browser names the page's origin in every POST and DELETE; other programs name none."""
    if not settings.keys and "origin" in connection.headers and not _is_own_page(connection, settings):
        raise HTTPException(403, "a page on another origin can change the voices only with TRITONE_API_KEY")


def is_loopback(name: str) -> bool:
    address = _address(name)
    return address.is_loopback if address else name == "localhost" or name.endswith(".localhost")


def _is_own_page(connection: HTTPConnection, settings: Settings) -> bool:
    host = connection.headers.get("host", "")
    return connection.headers["origin"] in (f"http://{host}", f"https://{host}") and _is_ours(host, settings)


def _is_ours(host: str, settings: Settings) -> bool:
    """Any other name may be a stranger's, which their DNS points here so that their page seems to be ours."""
    name = _hostname(f"//{host}")
    return bool(name) and bool(
        _address(name) or is_loopback(name) or name in map(_hostname, settings.origins)
    )


def _hostname(url: str) -> str:
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""


def _address(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(name)
    except ValueError:
        return None
