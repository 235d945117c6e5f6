"""Word times as JSON messages, which go between the pieces of encoded audio."""

import contextlib
import dataclasses
from collections.abc import AsyncGenerator
from typing import Any

from tritone.audio.encode_stream import Encoding
from tritone.server.gateway import encoding
from tritone_client import Audio

Words = dict[str, Any]  # a message's fields, but for its type


async def with_audio(
    chunks: AsyncGenerator[Audio, None], how: Encoding
) -> AsyncGenerator[bytes | Words, None]:
    """The pieces of `encoding.streamed`. A chunk's words come just before its audio."""
    waiting: list[Words] = []

    async def noted() -> AsyncGenerator[Audio, None]:
        async with contextlib.aclosing(chunks):
            async for chunk in chunks:
                if chunk.words:
                    words = [dataclasses.asdict(word) for word in chunk.words]
                    waiting.append({"words": words, "alignment": chunk.word_alignment})
                yield chunk

    async with contextlib.aclosing(encoding.streamed(noted(), how)) as pieces:
        async for piece in pieces:
            while waiting:
                yield waiting.pop(0)
            yield piece
    for words in waiting:
        yield words
