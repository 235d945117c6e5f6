"""The blocking client."""

import time
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from typing import Any, Self, TypeVar, Unpack

import grpc

from tritone_client import _connection, _failures, _live, _requests, _responses
from tritone_client._connection import CHANNEL_OPTIONS, DEFAULT_FAMILY, DEFAULT_URL, Connection
from tritone_client.errors import ModelMissing
from tritone_client.types import (
    Audio,
    BriefingOptions,
    CloningOptions,
    MimoOptions,
    Recording,
    Reply,
    SpeechOptions,
    Summary,
    SummaryOptions,
    Turn,
    Voice,
    VoiceInfo,
)

_T = TypeVar("_T")


class Client(Connection):
    """Safe to share between threads. `timeout` is in seconds, for each whole call.

    `prefix` goes before every model's name, for a repository that was exported with one.
    """

    def __init__(self, url: str = DEFAULT_URL, *, timeout: float | None = None, prefix: str = "") -> None:
        super().__init__(grpc.insecure_channel(url, CHANNEL_OPTIONS), timeout, prefix)

    def speak(self, text: str, *, model: str = "xtts", **options: Unpack[SpeechOptions]) -> Audio:
        return self._call(_connection.whole(model), {"text": text, **options}, _responses.audio)

    def stream(
        self, text: str | Iterable[str], *, model: str | None = None, **options: Unpack[SpeechOptions]
    ) -> Generator[Audio, None, None]:
        """Chunks in order. Closing the generator early cancels the request.

        `text` can be pieces that are still being written: another thread reads them, and speech starts at
        the first complete clause. Those and long texts go to `<model>_live`, and others to `<model>_stream`.
        """
        began, pieces = time.monotonic(), not isinstance(text, str)
        long = _connection.is_long(text) and self.ready(f"{model or DEFAULT_FAMILY}_live")
        found = self._find(_connection.streaming(model, pieces, long))
        _connection.check_pieces(found, text)
        if found.takes_pieces:
            chunks = _live.stream(self._stub, found, text, options, self._time_left(began))
        else:
            chunks = self._read(found.request({"text": text, **options}), _responses.audio, began)
        yield from chunks

    def transcribe(
        self, recording: Recording, *, model: str = "mimo", **options: Unpack[MimoOptions]
    ) -> Reply:
        return self._reply(model, {"task": "transcribe", "input_audio": recording, **options})

    def ask(
        self, turn: Turn, *, history: Sequence[Turn] = (), model: str = "mimo", **options: Unpack[MimoOptions]
    ) -> Reply:
        """An answer in text. `turn` is a text, a recording, or a question and the recording it is about."""
        return self._reply(model, {**_requests.conversation("ask", turn, history), **options})

    def converse(
        self, turn: Turn, *, history: Sequence[Turn] = (), model: str = "mimo", **options: Unpack[MimoOptions]
    ) -> Generator[Reply, None, None]:
        """A spoken answer and its text, in pieces. `history` has the user's turns and the replies in turn."""
        values = {**_requests.conversation("converse", turn, history), **options}
        return self._stream(_connection.streaming(model, False), values, _responses.reply)

    def summarize(self, text: str, *, model: str = "bart", **options: Unpack[SummaryOptions]) -> Summary:
        return self._call(model, {"text": text, **options}, _responses.summary)

    def stream_summary(
        self, text: str, *, model: str = "bart_stream", **options: Unpack[SummaryOptions]
    ) -> Generator[Summary, None, None]:
        """Pieces in order. The search is greedy unless `num_beams` is given."""
        return self._stream([model], {"text": text, **options}, _responses.summary)

    def brief(
        self, text: str, *, model: str = "briefing", **options: Unpack[BriefingOptions]
    ) -> Generator[tuple[Audio, Summary], None, None]:
        """The spoken summary in chunks, each with the text that was written since the one before."""
        return self._stream([model], {"text": text, **options}, _responses.briefing, family="bart")

    def clone(
        self,
        recordings: str | Recording | Sequence[Recording],
        *,
        model: str = "xtts_conditioning",
        **options: Unpack[CloningOptions],
    ) -> Voice:
        """The voice in some recordings. A `str` is a voice's name, and "" the default voice."""
        return self._call(model, {"voice": recordings, **options}, _responses.voice)

    def add_voice(
        self,
        name: str,
        voice: str | Voice | Recording | Sequence[Recording],
        *,
        replace: bool = False,
        keep_audio: bool = True,
        model: str = "xtts_voices",
        **options: Unpack[CloningOptions],
    ) -> None:
        """Store a voice on the server: from recordings, from a `Voice`, or as a copy of a named one.

        The server keeps the audio that it used, so that other checkpoints can speak the voice too.
        """
        values = {
            "action": "add",
            "name": name,
            "voice": voice,
            "replace": replace,
            "keep_audio": keep_audio,
            **options,
        }
        self._call(model, values, _responses.voices)

    def voices(self, *, model: str = "xtts_voices") -> list[VoiceInfo]:
        return self._call(model, {"action": "list"}, _responses.voices)

    def remove_voice(self, name: str, *, model: str = "xtts_voices") -> None:
        self._call(model, {"action": "remove", "name": name}, _responses.voices)

    def ready(self, model: str = "xtts") -> bool:
        """Whether the server answers, and has this model loaded."""
        try:
            return bool(self._ask_ready(model).ready)
        except grpc.RpcError:
            return False

    def close(self) -> None:
        self._channel.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _find(self, names: list[str], family: str = "") -> _requests.Model:
        """The first of these models that the server has. `family` is for the advice if it has none."""
        causes = []
        for name in names:
            try:
                with _failures.translated():
                    return self._cached(name) or self._cache(name, self._ask_metadata(name))
            except ModelMissing as error:
                causes.append(str(error))
        raise _connection.missing(causes[0], family or _connection.whole(names[-1]))

    def _call(self, model: str, values: Mapping[str, object], read: Callable[[Any], _T]) -> _T:
        began = time.monotonic()
        request = self._find([model]).request(values)
        with _failures.translated():
            return read(self._stub.ModelInfer(request, timeout=self._time_left(began)))

    def _stream(
        self, models: list[str], values: Mapping[str, object], read: Callable[[Any], _T], family: str = ""
    ) -> Generator[_T, None, None]:
        began = time.monotonic()
        request = self._find(models, family).request(values)
        yield from self._read(request, read, began)

    def _read(self, request: Any, read: Callable[[Any], _T], began: float) -> Generator[_T, None, None]:
        call = self._stub.ModelStreamInfer(iter([request]), timeout=self._time_left(began))
        last = False
        try:
            with _failures.translated():
                for message in call:
                    if message.error_message:
                        list(call)  # let the stream end by itself, rather than cancel it as it does
                    response = _responses.streamed(message)
                    last = _responses.is_final(response)
                    yield read(response)
        finally:
            call.cancel()
        if not last:
            raise _failures.cut_short()

    def _reply(self, model: str, values: Mapping[str, object]) -> Reply:
        return self._call(_connection.whole(model), values, _responses.reply)
