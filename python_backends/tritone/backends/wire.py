"""Tensors and errors in Triton's form, and calls to other models."""

import asyncio
import time
import traceback
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import triton_python_backend_utils as pb

from tritone.core import errors, shared_memory
from tritone.core.tensors import Tensors, pick

# Triton gives these failures no code of their own in a BLS call, so its fixed words stand in for one.
_QUEUE_FULL, _NO_ROOM = "Exceeds maximum queue size", "shared memory"
# A request parameter. It says that the caller will give up by itself if the stage is lost.
_WATCHED = "tritone_watched"
_NO_MODEL = "tritone-no-such-model"


def response(outputs: Tensors, wanted: Iterable[str]) -> Any:
    """Triton would drop the unwanted outputs itself, but without the GIL, which can crash the process."""
    return pb.InferenceResponse([pb.Tensor(name, array) for name, array in pick(outputs, wanted).items()])


def reserve(response: Any) -> None:
    """Put a response's tensors in shared memory, or raise an error if they do not fit.

    If that fails during the last `send`, Triton takes no other response, and the caller waits for ever. A
    BLS call also puts its inputs there, where they stay. So this makes one, to a model that does not exist.
    """
    if tensors := response.output_tensors():
        request = pb.InferenceRequest(model_name=_NO_MODEL, inputs=tensors, requested_output_names=[])
        if _NO_ROOM in request.exec().error().message():
            size = sum(tensor.as_numpy().nbytes for tensor in tensors)
            raise errors.UnavailableError(
                f"an answer of {size / 1e6:,.1f} MB does not fit in the server's shared memory; "
                f"stream it, or {shared_memory.ADVICE}"
            )


def is_direct(parameters: str) -> bool:
    """Whether a request is from anyone but a `Callee`."""
    return _WATCHED not in parameters


def error_response(error: BaseException) -> Any:
    if not isinstance(error, errors.TritoneError):
        pb.Logger.log_error(_ascii("".join(traceback.format_exception(error))))
        error = errors.TritoneError(f"{type(error).__name__}: {error}")
    return pb.InferenceResponse(
        error=pb.TritonError(_ascii(error.labelled()), getattr(pb.TritonError, error.code))
    )


def arrays(tensors: Iterable[Any]) -> Tensors:
    return {tensor.name(): tensor.as_numpy() for tensor in tensors}


def call(
    model: str, inputs: Tensors, outputs: Iterable[str], parameters: Mapping[str, str] | None = None
) -> Tensors:
    """An ordinary BLS call, which blocks."""
    result = pb.InferenceRequest(
        model_name=model,
        inputs=[pb.Tensor(name, array) for name, array in inputs.items()],
        requested_output_names=list(outputs),
        parameters=dict(parameters or {}),
        preferred_memory=pb.PreferredMemory(pb.TRITONSERVER_MEMORY_CPU),
    ).exec()
    if not result.has_error():
        return arrays(result.output_tensors())
    message = result.error().message()
    raise errors.from_labelled(message) or (
        errors.BusyError(f"the queue of {model} is full; try again soon")
        if _QUEUE_FULL in message
        else errors.UnavailableError(f"{model} did not answer: {message}")
    )


class Callee:
    """A client for another model, by ordinary BLS calls, with at most `calls` in flight.

    Each callee has threads of its own, so that a slow one holds up no other. Decoupled BLS is not used:
    with many such streams open in one process, Triton's Python backend deadlocks.
    """

    def __init__(self, model: str, calls: int) -> None:
        self._model, self._calls = model, calls
        self._threads = ThreadPoolExecutor(calls, thread_name_prefix=model)
        self._pending: set[asyncio.Future[Tensors]] = set()
        self._last_answer = 0.0

    async def __call__(
        self, inputs: Tensors, outputs: Iterable[str], parameters: Mapping[str, str] | None = None
    ) -> Tensors:
        if not self._pending:
            self._last_answer = time.monotonic()
        future = asyncio.get_running_loop().run_in_executor(
            self._threads, call, self._model, inputs, outputs, {_WATCHED: "", **(parameters or {})}
        )
        self._pending.add(future)
        try:
            return await future
        except asyncio.CancelledError:
            if future in self._pending:
                raise
            raise errors.UnavailableError(f"{self._model} has stopped answering") from None
        finally:
            self._pending.discard(future)
            if not future.cancelled():
                self._last_answer = time.monotonic()
            del future  # or an error and its traceback form a cycle that holds the request's shared memory

    async def watch(self, seconds: float, losses: Callable[[], int] = int) -> None:
        """Fail the calls that wait, once none was answered for `seconds`, or when `losses` rises.

        Triton would leave them open.
        """
        known = losses()
        while True:
            await asyncio.sleep(1)
            known, before = losses(), known
            if known != before or (self._pending and time.monotonic() - self._last_answer > seconds):
                lost, self._pending = self._pending, set()
                for future in lost:
                    future.cancel()
                self._threads.shutdown(wait=False)
                self._threads = ThreadPoolExecutor(self._calls, thread_name_prefix=self._model)


def _ascii(text: str) -> str:
    return text.encode("ascii", "backslashreplace").decode()
