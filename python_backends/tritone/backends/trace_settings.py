"""How this tritonserver exports OpenTelemetry traces. Its API does not tell, so this reads its flags."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

_FLAG = "--trace-config"


class TraceSettings(NamedTuple):
    url: str | None  # without one, Triton and the SDK both go by the OTEL_EXPORTER_OTLP_ variables
    resource: dict[str, str]


def of_server() -> TraceSettings | None:
    """None unless it traces with OpenTelemetry, a mode that can be chosen only at its start."""
    return of_flags(Path(f"/proc/{os.getppid()}/cmdline").read_text("utf-8", "replace").split("\0"))


def of_flags(flags: Sequence[str]) -> TraceSettings | None:
    given = [
        flag.removeprefix(f"{_FLAG}=").partition("=")[::2]
        for before, flag in zip(["", *flags], flags, strict=False)
        if before == _FLAG or flag.startswith(f"{_FLAG}=")
    ]
    if dict(given).get("mode", "").lower() != "opentelemetry":
        return None
    url = dict(given).get("opentelemetry,url")
    resource = dict(value.partition("=")[::2] for name, value in given if name == "opentelemetry,resource")
    return TraceSettings(
        f"http://{url}" if url and "://" not in url else url,
        {"service.name": "triton-inference-server"} | resource,
    )
