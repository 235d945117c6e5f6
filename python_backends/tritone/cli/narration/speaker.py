"""Who speaks a narration: the options that say so in a request, and what identifies that voice on disk."""

import hashlib
import textwrap
from typing import Any, NamedTuple

import numpy as np

from tritone.cli.narration.document import BREAK, has_words
from tritone.cli.narration.parts import Part
from tritone.cli.narration.progress import Progress, Speech, key
from tritone_client.client import Client
from tritone_client.errors import TritoneError
from tritone_client.types import Audio, CloningOptions

_SAMPLE_CHARACTERS, _SAMPLE_SECONDS = 150, 10


class Speaker(NamedTuple):
    options: dict[str, Any]
    identity: dict[str, Any]  # part of every stored part's name, so a change here loses people's progress


def computed(client: Client, family: str, voice: str | list[bytes], cloning: CloningOptions) -> Speaker:
    """The voice is computed once, so that it stays the same even if its name is given to another."""
    found = client.clone(voice, model=f"{family}_conditioning", **cloning)
    # A stored voice comes back the same to the bit. A GPU's clone of a recording may not.
    arrays = found.gpt_cond_latent, found.speaker_embedding, found.reference_codes
    contents = [array.tobytes() for array in arrays if array is not None]
    contents += [text.encode() for text in (found.reference_text, found.preset) if text]
    source = _hashes(contents if isinstance(voice, str) else voice)
    return Speaker(
        {"model": family, "voice": found}, {"checkpoint": found.checkpoint, "voice": source, **cloning}
    )


def as_given(client: Client, family: str, voice: str | list[bytes]) -> Speaker:
    """For a family that has no stage which gives a voice as tensors."""
    checkpoint = client.speak("Hello.", model=family, max_tokens=1).checkpoint
    source = voice if isinstance(voice, str) else _hashes(voice)
    model = {"model": family}
    return Speaker({**model, "voice": voice}, {**model, "checkpoint": checkpoint, "voice": source})


def own_voice(
    client: Client, family: str, parts: list[Part], options: dict[str, Any], progress: Progress | None
) -> list[bytes]:
    """A family without named voices picks a new one for each request, so a long text clones its opening.

    That sample is kept with the parts, since a second try need not give the same. It outlasts an edit
    of the opening, which would otherwise change the whole book's voice.
    """
    text = max((BREAK.sub(" ", part.text) for part in parts[:5]), key=len)  # the first may be just a title
    lines = textwrap.wrap(text, _SAMPLE_CHARACTERS)
    opening = next(filter(has_words, lines), text)
    settings = {**as_given(client, family, "").identity, **options}
    name = key({"sample": None, **settings})
    if progress:
        progress.migrate(key({"sample": opening, **settings}), name)
    if progress and progress.has(name):
        sample = progress.load(name)
    else:
        audio = client.speak(opening, model=family, **options)
        sample = Speech(audio.pcm16(), audio.sample_rate, [])
        if not sample.pcm:
            raise TritoneError("the model gave no speech to take a voice from: try again, or give --voice")
        if progress:
            progress.save(name, sample)
    samples = np.frombuffer(sample.pcm, "<i2")[: _SAMPLE_SECONDS * sample.sample_rate] / np.float32(32767)
    return [Audio(samples, sample.sample_rate).wav()]


def _hashes(contents: list[bytes]) -> list[str]:
    return [hashlib.sha256(data).hexdigest() for data in contents]
