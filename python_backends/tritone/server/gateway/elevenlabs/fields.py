"""ElevenLabs' names for a speech's settings."""

import re
from typing import cast

from pydantic import BaseModel

from tritone.audio.encode_stream import Encoding, Kind
from tritone.core.errors import quoted
from tritone.server.gateway.fields import Sampling, SpeechFields
from tritone.server.gateway.service import Service
from tritone_client import InvalidArgument

DEFAULT_FORMAT = "mp3_44100_128"
_RATES, _KILOBITS = (8000, 16000, 22050, 24000, 32000, 44100, 48000), (32, 64, 96, 128, 192)
_FORMATS = {
    **{f"{kind}_{rate}": Encoding(cast(Kind, kind), rate) for kind in ("pcm", "wav") for rate in _RATES},
    "mp3_22050_32": Encoding("mp3", 22050, 32_000),
    "mp3_24000_48": Encoding("mp3", 24000, 48_000),
    **{f"mp3_44100_{kilobits}": Encoding("mp3", 44100, kilobits * 1000) for kilobits in _KILOBITS},
    **{f"opus_48000_{kilobits}": Encoding("opus", 48000, kilobits * 1000) for kilobits in _KILOBITS},
    "ulaw_8000": Encoding("mulaw", 8000),
    "alaw_8000": Encoding("alaw", 8000),
}
_ELEVENLABS_VOICE = re.compile("[A-Za-z0-9]{20}")


def encoding_of(output_format: str) -> Encoding:
    if output_format not in _FORMATS:
        raise InvalidArgument(f"output_format {quoted(output_format)} is not one of {', '.join(_FORMATS)}")
    return _FORMATS[output_format]


class VoiceSettings(BaseModel):
    """Stability, similarity and style mean nothing to these models, and clients send them unasked."""

    speed: float | None = None


class Options(Sampling):
    """A request's body, or a socket's query. Tritone's own sampling fields can come too."""

    model_id: str | None = None
    language_code: str | None = None
    voice_settings: VoiceSettings | None = None

    async def speech_fields(self, service: Service, voice: str, timed: bool) -> SpeechFields:
        target = service.target(self.model_id)
        if _ELEVENLABS_VOICE.fullmatch(voice) and not await target.has_voice(voice):
            voice = ""  # clients have such an id as their default
        speed = self.voice_settings and self.voice_settings.speed
        own = {"language": self.language_code or self.language, "speed": speed or self.speed}
        own |= {"model": self.model_id, "voice": voice or None}
        return SpeechFields.model_validate({**self.sampling(), **own, "word_timestamps": timed})
