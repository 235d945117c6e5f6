"""What every model has in common. Triton calls `initialize`, `execute`, `is_ready` and `finalize`."""

import asyncio
import contextlib
import gc
import json
import sys
import threading
import time
import traceback
from abc import ABC, abstractmethod
from collections.abc import Coroutine
from typing import TYPE_CHECKING, Any

import triton_python_backend_utils as pb

from tritone.backends import trace_settings, wire
from tritone.backends.instance import Instance
from tritone.backends.metrics import TritonMetrics
from tritone.backends.readiness import Readiness
from tritone.core import health, shared_memory
from tritone.core.errors import CancelledError, UnavailableError
from tritone.core.liveness import PROBE
from tritone.core.tensors import Tensors
from tritone.serving import conventions, tracing
from tritone.serving.admission import Admission
from tritone.serving.request_metrics import RequestMetrics, status_of

if TYPE_CHECKING:
    from tritone.backends.trace_export import RequestTrace, TraceExporter

_FINAL = pb.TRITONSERVER_RESPONSE_COMPLETE_FINAL
_CANCEL_CHECK_SECONDS = 0.25  # each check is a round trip to Triton
_SPARE_SHARED_BYTES = 256 << 20  # with less free, a response reserves its room before it is sent


class Model(ABC):
    def initialize(self, args: dict[str, str]) -> None:
        for stream in (sys.stdout, sys.stderr):  # Triton's stub sets them to ASCII
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
        instance = Instance(args)
        self._lock, self.readiness = instance.lock, Readiness(instance)
        self._conventions = conventions.Conventions(instance.config)
        self._load(instance)
        self._lock.acquire()
        gc.collect()
        gc.freeze()  # or each full collection would stall requests to walk all of torch

    def is_ready(self) -> bool:
        """From 26.03, Triton calls this for its readiness endpoints, on a thread of its own."""
        return not self.readiness.faults()

    def finalize(self) -> None:
        self._lock.release()

    @abstractmethod
    def load(self, instance: Instance) -> None: ...

    @abstractmethod
    def execute(self, requests: list[Any]) -> list[Any] | None: ...

    def _load(self, instance: Instance) -> None:
        self.load(instance)


class Request:
    free_shared_bytes = 0  # as the model last found them

    def __init__(self, request: Any) -> None:
        self.inputs = wire.arrays(request.inputs())
        self.parameters: str = request.parameters()  # JSON
        self.checks_health = health.CHECK in self.parameters and health.CHECK in json.loads(self.parameters)
        self.direct = wire.is_direct(self.parameters) and not self.checks_health
        self.counted = False  # in the metrics
        self.trace: RequestTrace | None = None
        self.wanted = request.requested_output_names()
        self.arrived = time.monotonic()
        self.sender = request.get_response_sender()
        self._sequence_id, self._flags = request.correlation_id(), request.flags()
        self.timeout: int = request.timeout()  # in microseconds, or 0
        self.refusal: Exception | None = None  # why it could not be read

    def sequence(self) -> tuple[int | str, bool, bool]:
        """The id of the request's sequence, and whether the request starts it and ends it."""
        starts, ends = pb.TRITONSERVER_REQUEST_FLAG_SEQUENCE_START, pb.TRITONSERVER_REQUEST_FLAG_SEQUENCE_END
        return self._sequence_id, bool(self._flags & starts), bool(self._flags & ends)

    def send(self, outputs: Tensors, last: bool = False) -> None:
        """Only a decoupled model has responses before the last."""
        response, size = wire.response(outputs, self.wanted), sum(each.nbytes for each in outputs.values())
        if size + _SPARE_SHARED_BYTES > Request.free_shared_bytes:
            wire.reserve(response)
        self.sender.send(response, _FINAL if last else 0)


class ConcurrentModel(Model):
    """Returns from `execute` at once, and answers each request from a task in an event loop."""

    @abstractmethod
    async def answer(self, request: Request) -> Tensors:
        """The last response. The task is cancelled when the request is."""

    def read(self, request: Request) -> None:
        """Put a direct request in the form that `answer` takes.

        It runs on Triton's thread, which keeps a sequence in order and the event loop free.
        """
        request.timeout = conventions.timeout(request.timeout, request.parameters)
        request.inputs = self._conventions.inputs(request.inputs, request.parameters)

    async def handle(self, request: Request) -> Tensors:
        """`answer` for a direct request, within its timeout."""
        if request.refusal:
            raise request.refusal
        if not request.timeout:
            return await self.answer(request)
        try:
            async with asyncio.timeout_at(request.arrived + request.timeout / 1e6) as limit:
                return await self.answer(request)
        except TimeoutError:
            if not limit.expired():
                raise
        raise UnavailableError(f"the request's timeout of {request.timeout:,} microseconds has expired")

    async def check_health(self, request: Request) -> Tensors:
        """The answer to a request with `health.CHECK`, whose value can name models that are loaded."""
        if faults := self.readiness.faults(str(json.loads(request.parameters)[health.CHECK]).split()):
            raise UnavailableError("; ".join(faults))
        return {}

    def counts(self, request: Request) -> bool:
        """Whether a request is a caller's own, and so has its place in the metrics and traces."""
        return request.direct and PROBE not in request.parameters

    def close(self) -> None:
        """Release what `load` took."""

    def background(self, work: Coroutine[Any, Any, None]) -> None:
        """Run `work` for as long as the model is loaded."""
        self._background.append(asyncio.run_coroutine_threadsafe(work, self._loop))

    def new_admission(self, instance: Instance) -> Admission:
        admission = Admission(instance.number("max_requests", 1024), self.metrics, instance.lock)
        self.background(admission.drain_when_asked())
        return admission

    def _load(self, instance: Instance) -> None:
        sys.setswitchinterval(0.0005)  # by default, a busy thread keeps the others waiting for 5 ms
        self._loop = asyncio.new_event_loop()
        self._open: dict[Request, asyncio.Task[Tensors]] = {}
        self._background: list[Any] = []
        self._closing = False
        instance.lock.pulse.ping = self._loop.call_soon_threadsafe
        Request.free_shared_bytes = shared_memory.free_bytes()
        self.metrics = TritonMetrics(instance)
        self._request_metrics, self._traces = RequestMetrics(self.metrics), _trace_exporter(instance)
        self.background(self._watch_cancellations())
        self.background(self.metrics.report())
        self.load(instance)
        self._loop_thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._loop_thread.start()

    def execute(self, requests: list[Any]) -> None:
        for request in requests:
            self._loop.call_soon_threadsafe(self._begin, self._received(request))

    def finalize(self) -> None:
        super().finalize()
        asyncio.run_coroutine_threadsafe(self._stop(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._loop_thread.join()
        self.metrics.close()
        if self._traces:
            self._traces.close()
        self.close()
        gc.collect()  # tracebacks hold Triton's tensors, which crash if freed after its shared memory

    def _received(self, raw: Any) -> Request:
        request = Request(raw)
        try:
            if request.direct:
                self.read(request)
        except Exception as error:
            request.refusal = error
        request.counted = self.counts(request)
        if self._traces and request.counted:
            request.trace = self._traces.begin(raw, request.parameters, request.arrived)
        return request

    def _begin(self, request: Request) -> None:
        if request.direct:
            self._lock.pulse.count_direct(1)
        if request.trace:
            tracing.current.set(request.trace)  # each callback has a context of its own
        answer = (
            self.check_health if request.checks_health else self.handle if request.direct else self.answer
        )
        task = self._open[request] = self._loop.create_task(answer(request))
        task.add_done_callback(lambda _: self._end(request))

    def _end(self, request: Request) -> None:
        task, status = self._open.pop(request), status_of(None)
        try:
            if task.cancelled() and self._closing:
                raise UnavailableError("the model is being unloaded")
            if task.cancelled():
                raise CancelledError("the caller cancelled the request")
            request.send(task.result(), last=True)
        except Exception as error:
            status = status_of(error)
            self._fail(request, error)
            error.__traceback__ = None  # its frames are in a cycle, and hold the inputs' shared memory
        finally:
            request.sender = request.refusal = None  # a traceback may keep the request alive for long
            if request.direct:
                self._lock.pulse.count_direct(-1)
            if request.counted:
                self._request_metrics.observe(status, time.monotonic() - request.arrived)
            if request.trace:
                request.trace.end(status)

    def _fail(self, request: Request, error: Exception) -> None:
        try:
            request.sender.send(wire.error_response(error), _FINAL)
        except pb.TritonModelException:  # now only a restart can end this request
            traceback.print_exc()
            self._lock.abandon(traceback.format_exc())

    async def _watch_cancellations(self) -> None:
        while True:
            await asyncio.sleep(_CANCEL_CHECK_SECONDS)
            Request.free_shared_bytes = shared_memory.free_bytes()
            old = time.monotonic() - _CANCEL_CHECK_SECONDS
            for request, task in list(self._open.items()):
                if request.arrived < old and not task.done():
                    if request.sender.is_cancelled():
                        task.cancel()  # without yielding: a busy event loop gains by shedding work
                    else:
                        await asyncio.sleep(0)

    async def _stop(self) -> None:
        self._closing = True
        tasks = asyncio.all_tasks() - {asyncio.current_task()}
        for task in tasks:
            task.cancel()
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(asyncio.gather(*tasks, return_exceptions=True), 5)


def _trace_exporter(instance: Instance) -> "TraceExporter | None":
    if not (settings := trace_settings.of_server()):
        return None
    from tritone.backends.trace_export import TraceExporter  # the SDK takes time and memory

    return TraceExporter(settings, instance.model)
