"""Encoding the client's audio on the gateway's event loop, a little at a time."""

import asyncio
import contextlib
import functools
from collections.abc import AsyncGenerator

from tritone.audio.encode_stream import Encoder, Encoding, pieces
from tritone_client import Audio

RATES = (8000, 11025, 12000, 16000, 22050, 24000, 32000, 44100, 48000)  # those that MP3 and AAC both have
MEDIA_TYPES = {"mp3": "audio/mpeg", "opus": "audio/ogg", "mulaw": "audio/basic"}
MEDIA_TYPES |= {kind: f"audio/{kind}" for kind in ("aac", "flac", "wav", "pcm", "alaw")}


async def whole(audio: Audio, encoding: Encoding) -> bytes:
    encoder = Encoder(encoding, audio.sample_rate, whole=True)
    for piece in pieces(audio.samples, audio.sample_rate, encoding):
        await _turn()
        encoder.write(piece)
    return encoder.finish()


async def streamed(
    chunks: AsyncGenerator[Audio, None], encoding: Encoding, at_end: bool = False
) -> AsyncGenerator[bytes, None]:
    """Nothing comes before the first audio, and no piece is empty. Closing this closes `chunks`.

    With `at_end` there is one piece, whose header has the length.
    """
    encoder = None
    async with contextlib.aclosing(chunks):
        async for chunk in chunks:
            encoder = encoder or Encoder(encoding, chunk.sample_rate, at_end)
            for number, piece in enumerate(pieces(chunk.samples, chunk.sample_rate, encoding)):
                if number:  # a player may be waiting for the first
                    await _turn()
                if data := encoder.write(piece):
                    yield data
    if encoder and (data := encoder.finish()):
        yield data


async def _turn() -> None:
    """Let one long job go on in each pass of the event loop, so that many cannot delay a first chunk.

    Encoding is done on the loop: a thread would have to win the GIL back after each of the codec's frames.
    """
    async with _turns(asyncio.get_running_loop()):
        await asyncio.sleep(0)


@functools.lru_cache(maxsize=1)
def _turns(loop: asyncio.AbstractEventLoop) -> asyncio.Lock:
    return asyncio.Lock()
