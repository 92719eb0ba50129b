"""Who is calling, and what they may do."""

import asyncio
import ipaddress
import re

from starlette.requests import Request

from facewright.errors import ForbiddenError, UnauthorisedError
from facewright.gallery.keys import ROLES, Keys
from facewright.gallery.names import gallery_name
from facewright.results import ApiKey, Role

_PUBLIC = re.compile(r"/(|docs|openapi\.json|console/[\w.-]+)")  # they hold nobody's data
_KEY_IN_PATH = re.compile(r"/api/v1/static/([^/]+)/")  # as CompreFace links to a picture
_PROXY_HEADERS = (b"forwarded", b"via", b"x-forwarded-", b"x-real-ip", b"cf-connecting-ip")
_MAKE_A_KEY = "make a key with `facewright keys create`"


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def secret_of(request: Request) -> str:
    if in_path := _KEY_IN_PATH.match(request.scope["path"]):
        return in_path[1]
    scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
    return request.headers.get("x-api-key") or (
        bearer.strip() if scheme.lower() == "bearer" else ""
    )


async def identify_caller(request: Request, keys: Keys) -> ApiKey | None:
    """The caller's key. None for a public page, or for a local caller where there are no keys."""
    headers, public = request.headers, _PUBLIC.fullmatch(request.scope["path"])
    host, origin = headers.get("host", ""), headers.get("origin")
    # A page sends no Origin for a picture that it shows, but the browser names its site.
    embedded = headers.get("sec-fetch-site", "none") not in ("none", "same-origin") and not public
    if embedded or (origin is not None and origin.partition("://")[2] != host):
        raise ForbiddenError(
            "foreign_origin",
            "Pages of another origin cannot call this service. Call it from your server.",
        )
    ring = keys.ring if keys.ring.is_fresh else await asyncio.to_thread(keys.refresh)
    if not ring.required:
        _check_local(request, host)
        return None
    key = ring.holder(secret_of(request))
    if key is None and not public:
        raise UnauthorisedError(
            "unauthorised", "Send a valid API key, in the header Authorization: Bearer KEY."
        )
    return key


def _check_local(request: Request, host: str) -> None:
    # A page can reach loopback under its own host name, by changing that name's address.
    if not (is_loopback(host) or is_loopback(host.rpartition(":")[0])):
        message = f"Call this service as localhost or 127.0.0.1, or {_MAKE_A_KEY}."
        raise ForbiddenError("foreign_host", message)
    proxied = any(name.startswith(_PROXY_HEADERS) for name, _ in request.scope["headers"])
    if proxied or not (request.client and is_loopback(request.client.host)):
        message = f"To serve other machines, or through a proxy, {_MAKE_A_KEY}."
        raise ForbiddenError("key_needed", message)


def authorise(request: Request, role: Role, gallery: str | None = None) -> None:
    key: ApiKey | None = request.state.key
    if key and ROLES.index(key.role) < ROLES.index(role):
        raise ForbiddenError("forbidden", f"This needs a key with the role {role}.")
    if key and key.galleries and gallery is not None and gallery_name(gallery) not in key.galleries:
        raise ForbiddenError("forbidden", "This key is limited to other galleries.")


def allowed_galleries(request: Request) -> list[str]:
    """Empty for all."""
    return request.state.key.galleries if request.state.key else []
