"""The user's own completion server: llama-server's `/infill`, or OpenAI's `/completions`."""

import asyncio
import json
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ...kvcache.prompt import Excerpt, Screened
from ..interfaces import Refused
from ..settings import Endpoint
from .connection import connect, key_refused

if TYPE_CHECKING:
    import httpx2

MAX_TOKENS = 96
MAX_REPLY_BYTES = 2**20
SECONDS = 10  # An answer that takes longer is of no use to someone who is typing.
PREDICT_MS = 500  # Past this, llama-server ends its answer at the next line end.


@dataclass(frozen=True)
class Gap:
    excerpts: tuple[Excerpt, ...]
    path: str
    above: Screened
    typed: Screened
    after: Screened


class CompletionServer:
    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint, self._url = endpoint, endpoint.url.rstrip("/")
        self._client: httpx2.AsyncClient | None = None
        self._takes_suffix = True

    async def close(self) -> None:
        if self._client:
            await self._client.aclose()

    async def fill(self, gap: Gap) -> str:
        """The text that the server would put in the gap. Its last line may be cut short."""
        self._client = self._client or await connect(self.endpoint)
        import httpx2

        try:
            async with asyncio.timeout(min(SECONDS, self.endpoint.timeout)):
                return await (self._infill if self._url.endswith("/infill") else self._complete)(
                    gap
                )
        except TimeoutError as error:
            raise Refused(f"{self._url} did not answer in time.") from error
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise Refused(f"Cannot reach {self._url}: {error or type(error).__name__}.") from error
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise Refused(f"{self._url} sent something that is not a completion.") from error

    async def _infill(self, gap: Gap) -> str:
        extra = [{"filename": excerpt.path, "text": excerpt.text} for excerpt in gap.excerpts]
        body = {"input_extra": extra, "input_prefix": gap.above, "input_suffix": gap.after}
        body |= {"prompt": gap.typed, "n_predict": MAX_TOKENS, "t_max_predict_ms": PREDICT_MS}
        reply = await self._post(self._url, body | {"cache_prompt": True})
        return _ended(reply["content"], reply.get("stop_type") == "eos")

    async def _complete(self, gap: Gap) -> str:
        files = (*gap.excerpts, Excerpt(gap.path, gap.above + gap.typed))
        body = {"prompt": "\n".join(f"# {file.path}\n{file.text}" for file in files)}
        body |= {"max_tokens": MAX_TOKENS} | ({"suffix": gap.after} if self._takes_suffix else {})
        try:
            [choice] = (
                await self._post(f"{self._url.removesuffix('/completions')}/completions", body)
            )["choices"]
        except Refused as refusal:
            # vLLM refuses a suffix by that name, and Ollama as an "insert" that a model lacks.
            if "suffix" not in body or not any(w in str(refusal) for w in ("suffix", "insert")):
                raise
            self._takes_suffix = False
            return await self._complete(gap)
        return _ended(choice["text"], choice.get("finish_reason") == "stop")

    async def _post(self, url: str, body: dict[str, Any]) -> Any:
        assert self._client
        body = (
            body
            | {"temperature": 0}
            | ({"model": self.endpoint.model} if self.endpoint.model else {})
        )
        said = b""
        async with self._client.stream("POST", url, json=body) as response:
            async for piece in response.aiter_bytes():
                if len(said := said + piece) > MAX_REPLY_BYTES:
                    raise ValueError
        if (status := response.status_code) in (401, 403):
            raise key_refused(self.endpoint, status)
        if status != 200:
            raise Refused(f"{url} answered HTTP {status}: {said[:300].decode(errors='replace')}")
        return json.loads(said)


def _ended(text: str, is_whole: bool) -> str:
    return text.encode(errors="replace").decode().replace("\r", "") + "\n" * is_whole
