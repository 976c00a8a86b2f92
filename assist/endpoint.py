"""An OpenAI-compatible server. Code goes to one only if the user's own settings name it."""

import asyncio
import json
import os
import time
from collections.abc import Callable
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import TYPE_CHECKING, Any

from ..kvcache.dialogue import Dialogue
from ..kvcache.prompt import Stable
from .context import Count
from .ports import Refused
from .settings import Endpoint
from .speakers import Audience, Speech
from .workspace import Workspace

if TYPE_CHECKING:
    import httpx2

ATTEMPTS = 4
RETRIED = (408, 429, 500, 502, 503, 504, 529)
FIRST_WAIT, LONGEST_WAIT = 0.5, 60.0  # seconds
CONNECT_SECONDS = 10
MAX_ERROR_BYTES = 4096


class _Busy(Refused):
    def __init__(self, message: str, wait: float | None = None) -> None:
        super().__init__(message)
        self.wait = wait


class RemoteSpeaker:
    def __init__(
        self, endpoint: Endpoint, count: Count, stable: Callable[[Workspace | None], Stable]
    ) -> None:
        self._endpoint, self._count, self._stable = endpoint, count, stable
        self.name, self.window = endpoint.model or endpoint.url, endpoint.window
        self.speed: float | None = None

    def stable(self, workspace: Workspace | None) -> Stable:
        return self._stable(workspace)

    async def count(self, texts: list[str]) -> list[int]:
        return await self._count(texts)

    async def say(self, dialogue: Dialogue, limit: int, audience: Audience) -> Speech:
        messages = [{"role": m.role, "content": "".join(m.parts)} for m in dialogue.messages]
        body = {"messages": messages, "max_tokens": limit, "stream": True, "temperature": 0.2}
        body["model"], attempt = self._endpoint.model, 0
        while True:
            try:
                return await self._ask(body, audience)
            except _Busy as busy:
                wait = FIRST_WAIT * 2**attempt if busy.wait is None else busy.wait
                attempt += 1
                if wait > LONGEST_WAIT:
                    raise Refused(f"{busy} It asks for a wait of {wait:.0f} s.") from busy
                if attempt == ATTEMPTS:
                    raise
                await asyncio.sleep(wait)

    async def _ask(self, body: dict[str, Any], audience: Audience) -> Speech:
        httpx2 = await asyncio.to_thread(__import__, "httpx2")
        url, seconds = self._endpoint.url.rstrip("/"), self._endpoint.timeout
        # Neither a proxy nor a redirect may take the code anywhere but the address given.
        timeout = httpx2.Timeout(seconds, connect=CONNECT_SECONDS)
        client = await asyncio.to_thread(httpx2.AsyncClient, timeout=timeout, trust_env=False)
        request = client.stream(
            "POST", f"{url}/chat/completions", json=body, headers=self._headers()
        )
        try:
            async with client, request as response:
                if response.status_code != 200:
                    raise await self._refusal(response)
                return await self._listen(response, audience)
        except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:
            raise _Busy(f"Cannot reach {url}: {error or 'no answer'}.") from error
        except httpx2.TimeoutException as error:
            raise Refused(f"{url} sent nothing for {seconds} s.") from error
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise Refused(f"The request to {url} failed ({type(error).__name__}).") from error

    def _headers(self) -> dict[str, str]:
        if not (variable := self._endpoint.key_variable):
            return {}
        key = os.environ.get(variable, "").strip()
        if not key or not (key.isascii() and key.isprintable()):
            raise Refused(
                f"{variable} holds no key for the daemon. Set it, then run `warmline stop`."
            )
        return {"Authorization": f"Bearer {key}"}

    async def _refusal(self, response: "httpx2.Response") -> Refused:
        url, status = self._endpoint.url, response.status_code
        if status in (401, 403):  # its message may quote the key
            variable = self._endpoint.key_variable
            remedy = f"Check {variable}." if variable else "Set key_variable in config.toml."
            return Refused(f"{url} refused the key (HTTP {status}). {remedy}")
        said = (await anext(response.aiter_bytes(), b""))[:MAX_ERROR_BYTES].decode(errors="replace")
        with suppress(ValueError, KeyError, TypeError):
            said = str(json.loads(said)["error"]["message"])
        if status == 413 or (status == 400 and "context" in said.lower()):
            return Refused(
                f"The prompt is too long for {url}: {said[:300]} Lower `window` in config.toml."
            )
        message = f"{url} answered HTTP {status}: {said[:300]}"
        wait = _seconds(response.headers.get("retry-after", ""))
        return _Busy(message, wait) if status in RETRIED else Refused(message)

    async def _listen(self, response: "httpx2.Response", audience: Audience) -> Speech:
        url, text, finish = self._endpoint.url, "", None
        async for line in response.aiter_lines():
            if not line.startswith("data:"):
                continue
            if line[5:].strip() == "[DONE]":
                finish = finish or "stop"
                break
            try:
                event = json.loads(line[5:])
                if error := event.get("error"):
                    raise Refused(f"{url} failed: {str(error)[:300]}")
                [choice, *_] = event["choices"] or [{}]
                more = (choice.get("delta", {}).get("content") or "").encode(errors="replace")
            except (ValueError, KeyError, TypeError, AttributeError) as error:
                raise Refused(f"{url} sent something that is not a chat stream.") from error
            finish = choice.get("finish_reason") or finish
            if more:
                text += more.decode()
                audience.hear(more.decode())
        if finish is None:
            raise Refused(f"The answer from {url} ended early, or is not a chat stream.")
        return Speech(text, finish != "length")


def _seconds(retry_after: str) -> float | None:
    with suppress(ValueError):
        return max(0.0, float(retry_after))
    with suppress(ValueError):
        return max(0.0, parsedate_to_datetime(retry_after).timestamp() - time.time())
    return None
