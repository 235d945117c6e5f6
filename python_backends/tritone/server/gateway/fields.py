"""The fields of a request for speech, as the client's options. Triton checks their ranges."""

import base64
import functools
from typing import Annotated, Any, cast

import babel
from pydantic import (
    AfterValidator,
    AliasChoices,
    BaseModel,
    ConfigDict,
    Field,
    PlainValidator,
    create_model,
    field_validator,
)

from tritone import families
from tritone.audio.encode_stream import Encoding, Kind
from tritone.families.base import Option
from tritone.server.gateway.encoding import RATES
from tritone.server.gateway.target import OPENAI_VOICES, Target
from tritone.text.languages import LIMITS
from tritone.voices import MAX_REFERENCES
from tritone_client import InvalidArgument, SpeechOptions

_LANGUAGES = {babel.Locale("en").languages[code].lower(): code for code in LIMITS}


def _listed(value: object) -> list[object]:
    items = value if isinstance(value, list) else [value]
    if not 1 <= len(items) <= MAX_REFERENCES:  # to decode millions would hold up other callers
        raise ValueError(f"send 1 to {MAX_REFERENCES} files, not {len(items):,}")
    return items


def _recordings(value: object) -> list[bytes]:
    """Decode base64 audio to bytes, which the client never takes for a path or a URL."""
    files = []
    for item in _listed(value):
        try:
            if not isinstance(item, str):
                raise ValueError
            encoded = item.partition(";base64,")[2] if item.startswith("data:") else item
            files.append(base64.b64decode(encoded.encode().translate(None, b" \r\n"), validate=True))
            if not files[-1]:
                raise ValueError
        except ValueError:
            raise ValueError(
                "send audio in base64 or as a data URL; paths and other URLs are not read"
            ) from None
    return files


def _data_urls(value: object) -> list[bytes]:
    if not all(str(item).startswith("data:") for item in _listed(value)):
        raise ValueError("send a data URL; paths and other URLs are not read")
    return _recordings(value)


def _voice(value: object) -> str | list[bytes]:
    if isinstance(value, list):
        return _recordings(value)
    if not isinstance(name := value.get("id") if isinstance(value, dict) else value, str):
        raise ValueError('send a name, {"id": name}, or a list of audio files in base64')
    return name


def _rate(rate: int) -> int:
    if rate not in RATES:
        raise ValueError(f"use one of {', '.join(map(str, RATES))}")
    return rate


class Sampling(BaseModel):
    """What every route takes. Unknown fields are ignored, since each client has some of its own."""

    language: str = "auto"
    speed: float | None = None
    seed: int | None = None
    temperature: float | None = None
    top_p: float | None = None
    top_k: int | None = None
    min_tokens: int | None = None
    max_tokens: int | None = None
    priority: int | None = None

    @field_validator("language", mode="before")
    @classmethod
    def _code(cls, language: object) -> object:
        """vLLM-Omni's clients write `English`."""
        return _LANGUAGES.get(language.lower(), language) if isinstance(language, str) else language or "auto"

    def sampling(self) -> SpeechOptions:
        return cast(SpeechOptions, self.model_dump(include=set(Sampling.model_fields), exclude_none=True))


class CoquiSampling(Sampling):
    repetition_penalty: float | None = None

    def sampling(self) -> SpeechOptions:
        return super().sampling() | cast(SpeechOptions, {"repetition_penalty": self.repetition_penalty})


@functools.cache
def _fields_of(options: tuple[Option, ...]) -> type[BaseModel]:
    """The fields for one family's options. Other families ignore them, whatever they hold."""
    fields: dict[str, Any] = {
        each.name: (each.kind | None, Field(None, validation_alias=AliasChoices(*each.fields or [each.name])))
        for each in options
    }
    return create_model("Options", **fields)


class SpeechFields(Sampling):
    """OpenAI's fields but for the text, with those of vLLM-Omni and Auralis."""

    model_config = ConfigDict(extra="allow")

    model: Any = None
    voice: Annotated[Any, PlainValidator(_voice)] | None = None
    ref_audio: Annotated[Any, PlainValidator(_data_urls)] | None = None
    response_format: Kind = "mp3"
    sample_rate: Annotated[int, AfterValidator(_rate)] | None = None
    pronunciations: str | None = None
    do_sample: bool = True
    word_timestamps: bool | None = None

    @property
    def encoding(self) -> Encoding:
        return Encoding(self.response_format, self.sample_rate)

    async def options(self, target: Target) -> dict[str, Any]:
        """For `speak` and `stream` of the target's client. Their `model` is a family's name."""
        family, speech = target.family, target.speech
        own = _fields_of(speech.options).model_validate(self.model_extra).model_dump()
        options = {**self.sampling(), **{name: value for name, value in own.items() if value != ""}}
        if self.pronunciations and not speech.pronunciations:
            raise InvalidArgument(f"pronunciations are for {families.titles_with('pronunciations')} alone")
        if self.speed == 1:  # which OpenAI's clients send to any model
            del options["speed"]
        if self.word_timestamps:
            options["word_timestamps"] = True
        if not self.do_sample:
            options["temperature"] = 0
        voice = self.voice if self.ref_audio is None else self.ref_audio  # OpenAI's client must send a voice
        if voice in OPENAI_VOICES:
            voice = await target.resolve_voice(cast(str, voice)) if speech.voice_store else None
        return options | {"model": family, "voice": voice, "pronunciations": self.pronunciations or None}
