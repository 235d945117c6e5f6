"""The fields of a request for speech, as the client's options. Triton checks their ranges."""

import base64
from typing import Annotated, Any, cast

import babel
from pydantic import (
    AfterValidator,
    AliasChoices,
    BaseModel,
    ConfigDict,
    Field,
    PlainValidator,
    field_validator,
)

from tritone.server.gateway.encoding import RATES, Encoding, Kind
from tritone.server.gateway.service import OPENAI_VOICES, Service
from tritone.text.languages import LIMITS
from tritone.xtts.voice import MAX_REFERENCES
from tritone_client import InvalidArgument, SpeechOptions

MIMO = "mimo"
_LANGUAGES = {babel.Locale("en").languages[code].lower(): code for code in LIMITS}


def _listed(value: object) -> list[object]:
    items = value if isinstance(value, list) else [value]
    if not 1 <= len(items) <= MAX_REFERENCES:  # to decode millions would hold up other callers
        raise ValueError(f"send 1 to {MAX_REFERENCES} files, not {len(items):,}")
    return items


def _recordings(value: object) -> list[bytes]:
    """Only ever the audio itself. To the client, bytes are a recording and never a place to find one."""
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
    repetition_penalty: float | None = None
    min_tokens: int | None = None
    max_tokens: int | None = None

    @field_validator("language", mode="before")
    @classmethod
    def _code(cls, language: object) -> object:
        """vLLM-Omni's clients write `English`."""
        return _LANGUAGES.get(language.lower(), language) if isinstance(language, str) else language or "auto"

    def sampling(self) -> SpeechOptions:
        return cast(SpeechOptions, self.model_dump(include=set(Sampling.model_fields), exclude_none=True))


class _MimoFields(BaseModel):
    """Read only for MiMo: for XTTS they are unknown fields, whatever they hold."""

    instruction: str | None = Field(default=None, validation_alias="instructions")
    think: bool | None = None
    audio_temperature: float | None = None
    audio_top_p: float | None = None
    audio_top_k: int | None = None
    lookahead: int | None = None


class Speech(Sampling):
    """OpenAI's fields but for the text, with those of vLLM-Omni and Auralis."""

    model_config = ConfigDict(extra="allow")

    model: Any = None
    voice: Annotated[Any, PlainValidator(_voice)] | None = None
    ref_audio: Annotated[Any, PlainValidator(_data_urls)] | None = None
    response_format: Kind = "mp3"
    sample_rate: Annotated[int, AfterValidator(_rate)] | None = None
    pronunciations: str | None = None
    gpt_cond_len: int | None = None
    gpt_cond_chunk_len: int | None = None
    max_ref_len: int | None = Field(
        default=None, validation_alias=AliasChoices("max_ref_length", "max_ref_len")
    )
    enhance_speech: bool = False
    do_sample: bool = True

    @property
    def encoding(self) -> Encoding:
        return Encoding(self.response_format, self.sample_rate)

    async def options(self, service: Service) -> dict[str, Any]:
        """For the client's `speak` and `stream`. They name a `model` only if it is MiMo."""
        voice = self.voice if self.ref_audio is None else self.ref_audio  # OpenAI's client must send a voice
        if self.model in (MIMO, "mimo_stream") or (
            self.model is None and "xtts" not in service.settings.families
        ):
            service.require(MIMO, "the model mimo")
            options = self._for_mimo()
            if voice not in OPENAI_VOICES:
                options["voice"] = voice
        else:
            service.require("xtts", "every model but mimo means XTTS, which")
            options = self._for_xtts()
            options["voice"] = await service.voice_called(voice) if isinstance(voice, str) else voice
        if not self.do_sample:
            options["temperature"] = 0
        return options

    def _for_mimo(self) -> dict[str, Any]:
        if self.pronunciations:
            raise InvalidArgument("pronunciations are for XTTS alone")
        own = _MimoFields.model_validate(self.model_extra).model_dump()
        own["instruction"] = own["instruction"] or None
        return {**self.sampling(), "repetition_penalty": None, **own, "model": MIMO}

    def _for_xtts(self) -> dict[str, Any]:
        same = {"pronunciations", "gpt_cond_len", "gpt_cond_chunk_len", "max_ref_len"}
        options = {**self.sampling(), **self.model_dump(include=same, exclude_none=True)}
        if self.enhance_speech:
            options["trim_silence"] = options["level_loudness"] = True
        return options
