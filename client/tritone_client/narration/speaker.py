"""Who speaks a narration: the options that say so in a request, and what identifies that voice on disk."""

import hashlib
import textwrap
from typing import Any, NamedTuple

import numpy as np

from tritone_client import _mimo
from tritone_client.client import Client
from tritone_client.errors import TritoneError
from tritone_client.narration.document import BREAK, has_words
from tritone_client.narration.parts import Part
from tritone_client.narration.progress import Progress, Speech, key
from tritone_client.types import Audio, CloningOptions

_SAMPLE_CHARACTERS, _SAMPLE_SECONDS = 150, 10


class Speaker(NamedTuple):
    options: dict[str, Any]
    identity: dict[str, Any]  # part of every stored part's name, so a change here loses people's progress


def of_xtts(client: Client, voice: str | list[bytes], cloning: CloningOptions) -> Speaker:
    """The voice is computed once, so that it stays the same even if its name is given to another."""
    computed = client.clone(voice, **cloning)
    # A stored voice comes back the same to the bit. A GPU's clone of a recording may not.
    latents = computed.gpt_cond_latent.tobytes(), computed.speaker_embedding.tobytes()
    source = _hashes(list(latents) if isinstance(voice, str) else voice)
    return Speaker({"voice": computed}, {"checkpoint": computed.checkpoint, "voice": source, **cloning})


def of_mimo(client: Client, voice: str | list[bytes]) -> Speaker:
    checkpoint = client.ask("Hello.", max_tokens=1).checkpoint
    source = voice if isinstance(voice, str) else _hashes(voice)
    model = {"model": _mimo.WHOLE}
    return Speaker({**model, "voice": voice}, {**model, "checkpoint": checkpoint, "voice": source})


def own_voice(
    client: Client, parts: list[Part], options: dict[str, Any], progress: Progress | None
) -> list[bytes]:
    """MiMo picks a new voice for each request, so a text of many parts clones its own opening.

    That sample is kept with the parts, since a second try need not give the same.
    """
    text = max((BREAK.sub(" ", part.text) for part in parts[:5]), key=len)  # the first may be just a title
    lines = textwrap.wrap(text, _SAMPLE_CHARACTERS)
    opening = next(filter(has_words, lines), text)
    name = key({"sample": opening, **of_mimo(client, "").identity, **options})
    if progress and progress.has(name):
        sample = progress.load(name)
    else:
        audio = client.speak(opening, model=_mimo.WHOLE, **options)
        sample = Speech(audio.pcm16(), audio.sample_rate, [])
        if not sample.pcm:
            raise TritoneError("the model gave no speech to take a voice from: try again, or give --voice")
        if progress:
            progress.save(name, sample)
    samples = np.frombuffer(sample.pcm, "<i2")[: _SAMPLE_SECONDS * sample.sample_rate] / np.float32(32767)
    return [Audio(samples, sample.sample_rate).wav()]


def _hashes(contents: list[bytes]) -> list[str]:
    return [hashlib.sha256(data).hexdigest() for data in contents]
