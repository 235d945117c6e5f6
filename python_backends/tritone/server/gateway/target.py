"""One checkpoint in Triton. A request picks its target once, so that it never mixes two."""

import asyncio
import contextlib
from collections.abc import Callable, MutableMapping

import cachetools

from tritone.families.base import Speech
from tritone.server.gateway.client import GatewayClient
from tritone.text.languages import LIMITS
from tritone_client import Busy, InvalidArgument, NotFound, Unavailable, Voice, VoiceInfo

OPENAI_VOICES = ["alloy", "ash", "ballad", "coral", "echo", "fable", "onyx", "nova", "sage", "shimmer"]
OPENAI_VOICES += ["verse", "marin", "cedar"]
_LISTING_SECONDS = 5


class Target:
    def __init__(
        self, client: GatewayClient, family: str, speech: Speech, store_version: Callable[[], bytes]
    ) -> None:
        """`client` has the checkpoint's prefix. `store_version` changes when the gateway changes a voice."""
        self.client, self.family, self.speech = client, family, speech
        self._store_version = store_version
        self._listing: MutableMapping[bytes, asyncio.Task[list[VoiceInfo]]]
        self._listing = cachetools.TTLCache(1, _LISTING_SECONDS)

    async def clone(self, voice: str | bytes) -> Voice:
        return await self.client.clone(voice, model=f"{self.family}_conditioning")

    async def voices(self) -> list[VoiceInfo]:
        """The voices that this checkpoint can use."""
        listed = await self.client.voices(model=f"{self.family}_voices")
        return [voice for voice in listed if voice.kind in ("built-in", "stored")]

    async def _recent_voices(self) -> list[VoiceInfo]:
        """Requests that come together share one call. A failure is not kept."""
        version = self._store_version()
        listing = self._listing.get(version)
        if listing is None or (listing.done() and listing.exception()):
            listing = self._listing[version] = asyncio.create_task(self.voices())
        return await asyncio.shield(listing)

    async def languages(self) -> list[str]:
        if self.speech.languages:
            return list(self.speech.languages)
        try:
            return await self.client.languages(f"{self.family}_text")
        except (InvalidArgument, NotFound):  # an export of an earlier release does not say
            return list(LIMITS)

    async def has_voice(self, name: str) -> bool:
        """False too where a cluster has left the store out."""
        with contextlib.suppress(NotFound):
            return self.speech.voice_store and any(
                voice.name == name for voice in await self._recent_voices()
            )
        return False

    async def names(self) -> list[str]:
        return [voice.name for voice in await self.voices()]

    async def resolve_voice(self, name: str) -> str:
        """Each of OpenAI's names stands for a built-in voice, until a voice is stored under it."""
        if name not in OPENAI_VOICES:
            return name
        try:
            voices = await self._recent_voices()
        except Busy:
            raise
        except (NotFound, Unavailable):  # a cluster can leave the store out
            with contextlib.suppress(NotFound):
                await self.clone(name)
                return name
            return ""
        built_in = [voice.name for voice in voices if voice.kind == "built-in"]
        if any(voice.name == name for voice in voices):
            return name
        if not built_in:
            return "" if self.speech.invents_voices else name
        return built_in[OPENAI_VOICES.index(name) % len(built_in)]
