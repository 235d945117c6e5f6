"""What the routes share."""

import contextlib
from collections.abc import MutableMapping
from typing import Annotated

import cachetools
from fastapi import Depends
from starlette.requests import HTTPConnection

from tritone.server.gateway.settings import Settings
from tritone_client import AsyncClient, Busy, NotFound, Unavailable, VoiceInfo

OPENAI_VOICES = ["alloy", "ash", "ballad", "coral", "echo", "fable", "onyx", "nova", "sage", "shimmer"]
OPENAI_VOICES += ["verse", "marin", "cedar"]
_LISTING_SECONDS = 5


class Service:
    def __init__(self, client: AsyncClient, settings: Settings) -> None:
        self.client, self.settings = client, settings
        self.stopping = False
        self.speaking_sockets = 0
        self.listing: MutableMapping[None, list[VoiceInfo]] = cachetools.TTLCache(1, _LISTING_SECONDS)

    def require(self, family: str, what: str) -> None:
        if family not in self.settings.families:
            families = ",".join([*self.settings.families, family])
            raise NotFound(f"{what} is off: to turn it on, start the server with --families {families}")

    async def voices(self) -> list[VoiceInfo]:
        """Those that can speak."""
        usable = [voice for voice in await self.client.voices() if voice.kind in ("built-in", "stored")]
        self.listing[None] = usable
        return usable

    async def names(self) -> list[str]:
        return [voice.name for voice in await self.voices()]

    async def voice_called(self, name: str) -> str:
        """Each of OpenAI's names stands for a built-in voice, until a voice is stored under it."""
        if name not in OPENAI_VOICES:
            return name
        try:
            voices = self.listing.get(None) or await self.voices()
        except Busy:
            raise
        except (NotFound, Unavailable):  # a cluster can leave xtts_voices out
            with contextlib.suppress(NotFound):
                await self.client.clone(name)
                return name
            return ""
        built_in = [voice.name for voice in voices if voice.kind == "built-in"]
        if not built_in or any(voice.name == name for voice in voices):
            return name
        return built_in[OPENAI_VOICES.index(name) % len(built_in)]


async def _service(connection: HTTPConnection) -> Service:
    return connection.app.state.service


Shared = Annotated[Service, Depends(_service)]
