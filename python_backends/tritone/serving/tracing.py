"""The spans of a request that is traced. In any other request, asking for a span costs one look-up."""

import contextlib
import time
from contextlib import AbstractContextManager
from contextvars import ContextVar
from typing import Protocol


class Trace(Protocol):
    def add(self, name: str, start: float, end: float, **attributes: int | str) -> None:
        """Record a span that is over. The times are by `time.monotonic`."""


current = ContextVar[Trace | None]("trace", default=None)  # each task inherits it from the one that made it
_NO_SPAN = contextlib.nullcontext()


def span(name: str) -> AbstractContextManager[None]:
    trace = current.get()
    return _NO_SPAN if trace is None else _Span(trace, name)


class _Span(AbstractContextManager[None]):
    def __init__(self, trace: Trace, name: str) -> None:
        self._trace, self._name = trace, name

    def __enter__(self) -> None:
        self._start = time.monotonic()

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        failure = {"error": kind.__name__} if kind else {}  # its message can quote the caller's text
        self._trace.add(self._name, self._start, time.monotonic(), **failure)


class JobSpans:
    """An engine job's two spans: `queue` until vLLM takes it, and `generation` from then to its end."""

    def __init__(self, trace: Trace) -> None:
        self._trace, self._submitted = trace, time.monotonic()
        self.queued: float | None = None  # seconds, which the engine tells with the first tokens

    def end(self, tokens: int, finished: bool) -> None:
        now, cut = time.monotonic(), {} if finished else {"error": "unfinished"}
        if self.queued is None:
            self._trace.add("queue", self._submitted, now, **cut)
        else:
            self._trace.add("queue", self._submitted, started := min(self._submitted + self.queued, now))
            self._trace.add("generation", started, now, tokens=tokens, **cut)
