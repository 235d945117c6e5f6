"""An OpenTelemetry collector on 127.0.0.1, which keeps the spans that it gets over OTLP/HTTP."""

import base64
import contextlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from google.protobuf import json_format
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest


class Span(NamedTuple):
    name: str
    trace: str
    id: str
    parent: str
    start: float
    end: float
    failed: bool
    attributes: dict
    resource: dict


def _values(holder):
    return {each["key"]: next(iter(each["value"].values()), "") for each in holder.get("attributes", ())}


def _spans(body, is_json):
    """Triton sends JSON, whose ids are in hex, and Python's SDK sends protobuf."""
    message = (
        json.loads(body) if is_json else json_format.MessageToDict(ExportTraceServiceRequest.FromString(body))
    )
    to_hex = str if is_json else lambda text: base64.b64decode(text).hex()
    for group in message["resourceSpans"]:
        for span in (span for scope in group["scopeSpans"] for span in scope["spans"]):
            yield Span(
                span["name"],
                *(to_hex(span.get(name, "")) for name in ("traceId", "spanId", "parentSpanId")),
                *(int(span[name]) / 1e9 for name in ("startTimeUnixNano", "endTimeUnixNano")),
                (span.get("status") or {}).get("code") in (2, "STATUS_CODE_ERROR"),
                _values(span),
                _values(group["resource"]),
            )


@contextlib.contextmanager
def collector():
    """Yields its URL, and the list that it fills."""
    spans = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            spans.extend(_spans(body, "json" in self.headers["Content-Type"]))
            self.send_response(200)
            self.send_header("Content-Length", "0")
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1/traces", spans
        finally:
            server.shutdown()
