"""Word times as the times of characters, beside the audio in which they end."""

import base64
import contextlib
import re
from collections.abc import AsyncGenerator, Iterable
from typing import NamedTuple

from tritone.audio.encode_stream import Encoding
from tritone.server.gateway import encoding
from tritone.text.characters import UNSPACED
from tritone_client import Audio, Word

_UNSPACED = re.compile(f"[{UNSPACED}]")
_MOST_BYTES = 48_000  # of audio in a message, since aiohttp refuses a long line


class Character(NamedTuple):
    text: str
    start: float
    end: float


def characters(words: Iterable[Word]) -> list[Character]:
    """A word's time is shared evenly. A space follows at once, which tells clients that it is whole."""
    found = []
    for word in words:
        step = (word.end - word.start) / len(word.text)
        found += [
            Character(text, word.start + number * step, word.start + (number + 1) * step)
            for number, text in enumerate(word.text)
        ]
        if not _UNSPACED.search(word.text):
            found.append(Character(" ", word.end, word.end))
    return found


async def with_audio(
    chunks: AsyncGenerator[Audio, None], how: Encoding, to_the_end: bool = False
) -> AsyncGenerator[tuple[str, list[Character]], None]:
    """Audio in base64, and the characters that came with it. They end with a space.

    With `to_the_end`, that space lasts as long as the audio, for a client that adds up texts' lengths by it.
    """
    waiting: list[Character] = []
    last, seconds = Character(" ", 0, 0), 0.0

    async def noted() -> AsyncGenerator[Audio, None]:
        nonlocal last, seconds
        async with contextlib.aclosing(chunks):
            async for chunk in chunks:
                waiting.extend(characters(chunk.words))
                last, seconds = waiting[-1] if waiting else last, seconds + chunk.seconds
                yield chunk

    async with contextlib.aclosing(encoding.streamed(noted(), how)) as pieces:
        async for piece in pieces:
            for at in range(0, len(piece), _MOST_BYTES):
                ready, waiting[:] = waiting[:], []
                yield base64.b64encode(piece[at : at + _MOST_BYTES]).decode(), ready
    if last.text != " " or (to_the_end and seconds > last.end):
        waiting.append(Character(" ", last.end, max(seconds, last.end)))
    if waiting:
        yield "", waiting
