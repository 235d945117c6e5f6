"""`serving.tracing` as OpenTelemetry spans, under the span that Triton gives the request.

Triton's own span ends when `execute` returns, which is before the work begins. Nor can its trace be handed
to a BLS call after that, since Triton has freed it. So the model exports spans itself.
"""

import contextlib
import json
import time
from typing import Any

from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from tritone.backends.trace_settings import TraceSettings

MOST_SPANS = 1000  # of one request, so that a book leaves room in the exporter's queue for others
_EXPORT_SECONDS = 3  # so that a collector that is down does not hold up an unload


class RequestTrace:
    def __init__(self, tracer: trace.Tracer, parent: trace.Span, model: str, start: float) -> None:
        self._tracer, self._spans = tracer, 0
        self._epoch = time.time() - time.monotonic()
        self._root = tracer.start_span(
            "request",
            trace.set_span_in_context(parent),
            attributes={"tritone.model": model},
            start_time=self._nanoseconds(start),
        )
        self._context = trace.set_span_in_context(self._root)

    def add(self, name: str, start: float, end: float, **attributes: int | str) -> None:
        self._spans += 1
        if self._spans <= MOST_SPANS:
            own = {f"tritone.{key}": value for key, value in attributes.items()}
            span = self._tracer.start_span(
                name, self._context, attributes=own, start_time=self._nanoseconds(start)
            )
            span.end(self._nanoseconds(end))

    def end(self, status: str) -> None:
        self._root.set_attribute("tritone.status", status)
        if self._spans > MOST_SPANS:
            self._root.set_attribute("tritone.dropped_spans", self._spans - MOST_SPANS)
        if status not in ("ok", "cancelled"):
            self._root.set_status(trace.StatusCode.ERROR, status)
        self._root.end(self._nanoseconds(time.monotonic()))

    def _nanoseconds(self, moment: float) -> int:
        return round((self._epoch + moment) * 1e9)


class TraceExporter:
    def __init__(self, settings: TraceSettings, model: str) -> None:
        self._model = model
        self._provider = TracerProvider(resource=Resource.create(settings.resource), shutdown_on_exit=False)
        exporter = OTLPSpanExporter(settings.url, timeout=_EXPORT_SECONDS)
        self._provider.add_span_processor(BatchSpanProcessor(exporter))
        self._tracer = self._provider.get_tracer("tritone")

    def begin(self, request: Any, parameters: str, arrived: float) -> RequestTrace | None:
        """None if the request is not traced."""
        parent = parent_of(request.trace().get_context(), parameters)
        return RequestTrace(self._tracer, parent, self._model, arrived) if parent else None

    def close(self) -> None:
        self._provider.shutdown()


def parent_of(triton_context: str | None, parameters: str) -> trace.Span | None:
    """Triton's span, unless the parameter `traceparent` names another trace. Both arguments are JSON.

    Over gRPC, Triton reads past the end of the header of that name, and so at random finds it invalid.
    """
    own, named = _span_in(triton_context or ""), _span_in(parameters)
    if own and named and own.get_span_context().trace_id == named.get_span_context().trace_id:
        return own
    return named or own


def _span_in(fields: str) -> trace.Span | None:
    if "traceparent" in fields:
        with contextlib.suppress(ValueError):
            carrier = {name: value for name, value in json.loads(fields).items() if isinstance(value, str)}
            span = trace.get_current_span(TraceContextTextMapPropagator().extract(carrier))
            return span if span.get_span_context().is_valid else None
    return None
