"""What the routes share."""

import asyncio
import contextlib
import mmap
import secrets
from collections.abc import MutableMapping
from functools import cached_property
from typing import Annotated

import cachetools
from fastapi import Depends
from starlette.requests import HTTPConnection

from tritone import families
from tritone.families.base import Speech
from tritone.server.gateway.settings import Settings
from tritone_client import AsyncClient, Busy, NotFound, Unavailable, Voice, VoiceInfo

OPENAI_VOICES = ["alloy", "ash", "ballad", "coral", "echo", "fable", "onyx", "nova", "sage", "shimmer"]
OPENAI_VOICES += ["verse", "marin", "cedar"]
_LISTING_SECONDS = 5
_VERSION_BYTES = 8


class Service:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.speaking = {family.name: family.speech for family in settings.families if family.speech}
        self.stopping = False
        self.speaking_sockets = 0
        self.detects_english = False  # whether the detector is loaded
        self._store_version = mmap.mmap(-1, _VERSION_BYTES)  # the workers, which are forks, all share it
        self._listing: MutableMapping[bytes, asyncio.Task[list[VoiceInfo]]]
        self._listing = cachetools.TTLCache(1, _LISTING_SECONDS)

    @cached_property
    def client(self) -> AsyncClient:
        """Made in the worker, since a gRPC channel does not survive a fork."""
        return AsyncClient(self.settings.url, prefix=self.settings.prefix)

    def require(self, family: str, what: str) -> Speech:
        if family not in self.speaking:
            listed = ",".join([*(each.name for each in self.settings.families), family])
            raise NotFound(f"{what} is off: to turn it on, start the server with --families {listed}")
        return self.speaking[family]

    def family_with(self, ability: str, what: str) -> str:
        """The first family that is on and has this field of `Speech`."""
        able = [family.name for family in families.speaking() if getattr(family.speech, ability)]
        self.require(name := next((name for name in able if name in self.speaking), able[0]), what)
        return name

    def resolve_family(self, model: object) -> str:
        """Clients must send some model, so a name that is no family's means the default one."""
        if model is None:
            return next(iter(self.speaking))
        for family in families.speaking():
            if model in family.entry_models:
                self.require(family.name, f"the model {family.name}")
                return family.name
        default = families.default()
        self.require(default.name, f"a model that is not a family's name means {default.title}, which")
        return default.name

    @cached_property
    def store(self) -> str:
        """The family behind the routes for voices, and those of other servers."""
        return self.family_with("voice_store", "the voice store")

    async def clone(self, voice: str | bytes) -> Voice:
        return await self.client.clone(voice, model=f"{self.store}_conditioning")

    async def voices(self) -> list[VoiceInfo]:
        """The voices that this checkpoint can use."""
        listed = await self.client.voices(model=f"{self.store}_voices")
        return [voice for voice in listed if voice.kind in ("built-in", "stored")]

    def store_changed(self) -> None:
        """Outdates every worker's listing."""
        self._store_version[:] = secrets.token_bytes(_VERSION_BYTES)

    async def _recent_voices(self) -> list[VoiceInfo]:
        """Requests that come together share one call. A failure is not kept."""
        version = self._store_version[:]
        listing = self._listing.get(version)
        if listing is None or (listing.done() and listing.exception()):
            listing = self._listing[version] = asyncio.create_task(self.voices())
        return await asyncio.shield(listing)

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
        if not built_in or any(voice.name == name for voice in voices):
            return name
        return built_in[OPENAI_VOICES.index(name) % len(built_in)]


async def _service(connection: HTTPConnection) -> Service:
    return connection.app.state.service


ServiceDep = Annotated[Service, Depends(_service)]
