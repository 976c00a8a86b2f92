"""Whether the user has agreed to the download of a model."""

import asyncio
from pathlib import Path

from ...kvcache.host import Host
from ..interfaces import Confirm, Worker


class Consent:
    def __init__(self, use: str, worker: Worker[Host]) -> None:
        self._use, self._worker = use, worker
        self.given = False  # It is also true when no download is needed.
        self.declined: Path | None = None  # where the download would have gone
        self._asking = asyncio.Lock()

    async def seek(self, name: str, confirm: Confirm, again: bool) -> bool:
        """Asks whether to download. A user who has said no is asked again only with `again`."""
        async with self._asking:
            if self.given or (self.declined and not again and not self.declined.exists()):
                return self.given
            self.declined = None
            if wanted := await self._worker.call(Host.to_download, name):
                profile, file = wanted
                model = f"{profile.repo}, {profile.megabytes:,} MB"
                question = f"Warmline needs a model for {self._use}: {model}."
                agrees = await confirm(f"{question} Download it from Hugging Face?")
                self.declined = None if agrees else file
            self.given = not self.declined
            return self.given
