"""A speech whose text arrives on a WebSocket."""

import asyncio
import contextlib
import dataclasses
import enum
from collections import deque
from collections.abc import AsyncGenerator, AsyncIterator

from starlette.exceptions import HTTPException

from tritone.server.gateway.fields import SpeechFields
from tritone.server.gateway.service import Service
from tritone_client import Audio, TooLarge, Word
from tritone_client.errors import NothingToSay

_PIECE_OVERHEAD = 64  # bytes, so that empty pieces count too


class _Mark(enum.Enum):
    FLUSH = enum.auto()
    END = enum.auto()


class Backlog:
    """How much one socket has sent that no speech has taken yet."""

    def __init__(self, limit: int) -> None:
        self._limit, self._size = limit, 0

    def change(self, size: int) -> None:
        self._size += size
        if size > 0 and self._size > self._limit:
            raise HTTPException(413, f"over {self._limit:,} bytes of messages are waiting")


class LiveText:
    """Flushes cut it into parts. Each is one call to Triton, so a flush works with every family."""

    def __init__(self, backlog: Backlog) -> None:
        self._backlog, self._pieces, self._arrived = backlog, deque[str | _Mark](), asyncio.Event()
        self._exhausted = False
        self.ended = False
        self.flushed = False  # whether no word has come since a flush

    def write(self, piece: str) -> None:
        self._put(piece)
        self.flushed &= not piece.strip()

    def flush(self) -> None:
        self._put(_Mark.FLUSH)
        self.flushed = True

    def end(self) -> None:
        self._put(_Mark.END)
        self.ended = True

    def drop(self) -> None:
        self._backlog.change(-sum(map(_size, self._pieces)))
        self._pieces.clear()

    async def skip_to_end(self) -> None:
        while not self._exhausted:
            await self._take()

    async def parts(self) -> AsyncIterator[AsyncIterator[str]]:
        """Each begins with its first piece that is not blank. Read it to its end before asking for more."""

        async def rest(piece: str | _Mark) -> AsyncIterator[str]:
            while isinstance(piece, str):
                yield piece
                piece = await self._take()

        while not self._exhausted:
            if isinstance(first := await self._take(), str) and first.strip():
                yield rest(first)

    def _put(self, piece: str | _Mark) -> None:
        self._backlog.change(_size(piece))
        self._pieces.append(piece)
        self._arrived.set()

    async def _take(self) -> str | _Mark:
        await asyncio.sleep(0)  # a backlog must not keep the loop from other callers
        while not self._pieces:
            self._arrived.clear()
            await self._arrived.wait()
        self._backlog.change(-_size(piece := self._pieces.popleft()))
        self._exhausted = piece is _Mark.END
        return piece


async def spoken(text: LiveText, fields: SpeechFields, service: Service) -> AsyncGenerator[Audio, None]:
    """All the parts' chunks, with their words on one clock. A part with nothing to say gives none."""
    target, seconds = service.target(fields.model), 0.0
    async for pieces in text.parts():
        given = pieces if target.speech.text_in_pieces else await _joined(pieces, service)
        if not (offset := seconds):  # the checkpoint may have been replaced while the text was awaited
            target = service.target(fields.model)
        with contextlib.suppress(NothingToSay):
            async with contextlib.aclosing(
                target.client.stream(given, **await fields.options(target))
            ) as chunks:
                async for chunk in chunks:
                    seconds += chunk.seconds
                    words = [Word(word.text, word.start + offset, word.end + offset) for word in chunk.words]
                    yield dataclasses.replace(chunk, words=words) if words else chunk


async def _joined(pieces: AsyncIterator[str], service: Service) -> str:
    gathered, size, limit = [], 0, service.settings.max_body_bytes
    async for piece in pieces:
        gathered.append(piece)
        if (size := size + _size(piece)) > limit:
            raise TooLarge(f"the text is over the limit of {limit:,} bytes")
    return "".join(gathered)


def _size(piece: str | _Mark) -> int:
    return _PIECE_OVERHEAD + (len(piece) if isinstance(piece, str) else 0)
