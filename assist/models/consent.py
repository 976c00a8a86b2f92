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
        self.wanted: Path | None = None  # the same, from the question until a yes
        self._asking = asyncio.Lock()

    async def seek(self, name: str, confirm: Confirm, again: bool, reason: str = "") -> bool:
        """Asks whether to download. A user who has said no is asked again only with `again`."""
        async with self._asking:
            if self.given or (self.declined and not again and not self.declined.exists()):
                return self.given
            self.declined = None
            if wanted := await self._worker.call(Host.to_download, name):
                profile, self.wanted = wanted
                model = f"{profile.repo}, {profile.download_megabytes:,} MB"
                question = f"Warmline needs a model for {self._use}: {model}."
                why = f" Why this one: {reason}" if reason else ""
                agrees = await confirm(f"{question} Download it from Hugging Face?{why}")
                self.declined = None if agrees else self.wanted
            self.given, self.wanted = not self.declined, self.declined
            return self.given
