"""The blocking client."""

from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from typing import Any, Self, TypeVar, Unpack

import grpc
from tritonclient.grpc import service_pb2_grpc

from tritone_client import _live, _mimo, _protocol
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


class Client:
    """Safe to share between threads. `timeout` is in seconds, for each whole call.

    `prefix` goes before every model's name, for a repository that was exported with one.
    """

    def __init__(
        self, url: str = _protocol.DEFAULT_URL, *, timeout: float | None = None, prefix: str = ""
    ) -> None:
        self._channel = grpc.insecure_channel(url, _protocol.CHANNEL_OPTIONS)
        self._stub = service_pb2_grpc.GRPCInferenceServiceStub(self._channel)
        self._timeout, self._prefix = timeout, prefix

    def speak(self, text: str, *, model: str = "xtts", **options: Unpack[SpeechOptions]) -> Audio:
        return self._call(_mimo.whole(model), {"text": text, **options}, _protocol.audio)

    def stream(
        self, text: str | Iterable[str], *, model: str | None = None, **options: Unpack[SpeechOptions]
    ) -> Generator[Audio, None, None]:
        """Chunks in order. Closing the generator early cancels the request.

        `text` can be pieces that are still being written: another thread reads them, and speech starts at
        the first complete clause. Those and long texts go to `xtts_live`, and others to `xtts_stream`.
        MiMo takes only a whole text.
        """
        _mimo.check_text(model, text)
        if not isinstance(text, str) or model == _live.MODEL or (model is None and self._in_turns(text)):
            yield from _live.stream(
                self._stub, self._prefix + (model or _live.MODEL), text, options, self._timeout
            )
            return
        model = _mimo.streaming(model or "xtts_stream")
        yield from self._stream(model, {"text": text, **options}, _protocol.audio)

    def transcribe(
        self, recording: Recording, *, model: str = "mimo", **options: Unpack[MimoOptions]
    ) -> Reply:
        return self._reply(model, {"task": "transcribe", "input_audio": recording, **options})

    def ask(
        self, turn: Turn, *, history: Sequence[Turn] = (), model: str = "mimo", **options: Unpack[MimoOptions]
    ) -> Reply:
        """An answer in text. `turn` is a text, a recording, or a question and the recording it is about."""
        return self._reply(model, {**_mimo.conversation("ask", turn, history), **options})

    def converse(
        self, turn: Turn, *, history: Sequence[Turn] = (), model: str = "mimo", **options: Unpack[MimoOptions]
    ) -> Generator[Reply, None, None]:
        """A spoken answer and its text, in pieces. `history` has the user's turns and the replies in turn."""
        values = {**_mimo.conversation("converse", turn, history), **options}
        return self._stream(_mimo.streaming(model), values, _protocol.reply)

    def summarize(self, text: str, *, model: str = "bart", **options: Unpack[SummaryOptions]) -> Summary:
        return self._call(model, {"text": text, **options}, _protocol.summary)

    def stream_summary(
        self, text: str, *, model: str = "bart_stream", **options: Unpack[SummaryOptions]
    ) -> Generator[Summary, None, None]:
        """Pieces in order. The search is greedy unless `num_beams` is given."""
        return self._stream(model, {"text": text, **options}, _protocol.summary)

    def brief(
        self, text: str, *, model: str = "briefing", **options: Unpack[BriefingOptions]
    ) -> Generator[tuple[Audio, Summary], None, None]:
        """The spoken summary in chunks, each with the text that was written since the one before."""
        return self._stream(model, {"text": text, **options}, _protocol.briefing)

    def clone(
        self,
        recordings: str | Recording | Sequence[Recording],
        *,
        model: str = "xtts_conditioning",
        **options: Unpack[CloningOptions],
    ) -> Voice:
        """The voice in some recordings. A `str` is a voice's name, and "" the default voice."""
        return self._call(model, {"voice": recordings, **options}, _protocol.voice)

    def add_voice(
        self,
        name: str,
        voice: str | Voice | Recording | Sequence[Recording],
        *,
        replace: bool = False,
        **options: Unpack[CloningOptions],
    ) -> None:
        """Store a voice on the server: from recordings, from a `Voice`, or as a copy of a named one."""
        self._store(action="add", name=name, voice=voice, replace=replace, **options)

    def voices(self) -> list[VoiceInfo]:
        return self._store(action="list")

    def remove_voice(self, name: str) -> None:
        self._store(action="remove", name=name)

    def ready(self, model: str = "xtts") -> bool:
        """Whether the server answers, and has this model loaded."""
        request = _protocol.readiness(self._prefix + model)
        try:
            return bool((self._stub.ModelReady(request, timeout=self._timeout)).ready)
        except grpc.RpcError:
            return False

    def close(self) -> None:
        self._channel.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _call(self, model: str, values: Mapping[str, object], read: Callable[[Any], _T]) -> _T:
        request = _protocol.request(self._prefix + model, values)
        with _protocol.translated_errors():
            return read(self._stub.ModelInfer(request, timeout=self._timeout))

    def _stream(
        self, model: str, values: Mapping[str, object], read: Callable[[Any], _T]
    ) -> Generator[_T, None, None]:
        request = _protocol.request(self._prefix + model, values)
        call = self._stub.ModelStreamInfer(iter([request]), timeout=self._timeout)
        last = False
        try:
            with _protocol.translated_errors():
                for message in call:
                    if message.error_message:
                        list(call)  # let the stream end by itself, rather than cancel it as it does
                    response = _protocol.streamed(message)
                    last = _protocol.is_final(response)
                    yield read(response)
        finally:
            call.cancel()
        if not last:
            raise _protocol.cut_short()

    def _reply(self, model: str, values: Mapping[str, object]) -> Reply:
        return self._call(_mimo.whole(model), values, _protocol.reply)

    def _store(self, **values: object) -> list[VoiceInfo]:
        return self._call("xtts_voices", values, _protocol.voices)

    def _in_turns(self, text: str) -> bool:
        """Whether the audio is too much for the server to hold, and the server can send it in turns."""
        return len(text) > _live.LONG_TEXT and self.ready(_live.MODEL)
