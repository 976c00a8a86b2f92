"""Whether the user has agreed to the download of a model."""

import asyncio
from pathlib import Path

from ..kvcache.host import Host
from .ports import Confirm, Worker


class Consent:
    def __init__(self, use: str, worker: Worker[Host]) -> None:
        self._use, self._worker = use, worker
        self.given = False  # or not needed
        self.declined: Path | None = None  # where the download would have gone
        self._asking = asyncio.Lock()

    async def seek(self, name: str, confirm: Confirm, again: bool) -> bool:
        """One who has said no is not asked twice, unless `again`."""
        async with self._asking:
            if self.given or (self.declined and not again and not self.declined.exists()):
                return self.given
            self.declined = None
            if wanted := await self._worker.call(Host.to_download, name):
                profile, file = wanted
                question = (
                    f"Warmline needs a model for {self._use}: {profile.repo}, "
                    f"{profile.megabytes:,} MB. Download it from Hugging Face?"
                )
                self.declined = None if await confirm(question) else file
            self.given = not self.declined
            return self.given
