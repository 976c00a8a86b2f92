"""The HTTP client for a server that the user has named."""

import asyncio
import os
from functools import partial
from typing import TYPE_CHECKING

from ..interfaces import Refused
from ..settings import Endpoint

if TYPE_CHECKING:
    import httpx2

CONNECT_SECONDS = 10


async def connect(endpoint: Endpoint) -> "httpx2.AsyncClient":
    """Importing the library and reading the certificates are slow, so both run on a thread."""
    httpx2 = await asyncio.to_thread(__import__, "httpx2")
    try:
        is_secure = endpoint.url.lower().startswith("https")
        verify = await asyncio.to_thread(httpx2.create_ssl_context, trust_env=is_secure)
    except OSError as error:
        raise Refused(f"Cannot read the certificates of SSL_CERT_FILE: {error}") from error
    # Neither a proxy nor a redirect may take the code anywhere but the address given.
    timeout = httpx2.Timeout(endpoint.timeout, connect=CONNECT_SECONDS)
    client = partial(httpx2.AsyncClient, timeout=timeout, verify=verify, trust_env=False)
    return await asyncio.to_thread(client, headers=_headers(endpoint))


def key_refused(endpoint: Endpoint, status: int) -> Refused:
    """The server's own message is left out, since it may quote the key."""
    variable = endpoint.key_variable
    remedy = f"Check {variable}." if variable else "Set key_variable in config.toml."
    return Refused(f"{endpoint.url} refused the key (HTTP {status}). {remedy}")


def _headers(endpoint: Endpoint) -> dict[str, str]:
    if not (variable := endpoint.key_variable):
        return {}
    key = os.environ.get(variable, "").strip()
    if not key or not (key.isascii() and key.isprintable()):
        remedy = "Set it, then run `warmline stop`."
        raise Refused(f"{variable} holds no key for the daemon. {remedy}")
    return {"Authorization": f"Bearer {key}"}
