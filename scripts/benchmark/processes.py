"""The server and the commands that a benchmark starts. None outlives its block."""

import contextlib
import os
import re
import subprocess
import sys
import time
import urllib.request
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from tritone.server.address import Address
from tritone_client import Client, TritoneError

TRITONE = [sys.executable, "-m", "tritone"]
_STOP_SECONDS, _PROBE_SECONDS = 10, 10
_HTTP = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def total(url: str, names: str) -> int:
    """The sum of the metrics there whose names and labels match a pattern."""
    with _HTTP.open(url) as response:
        return round(sum(map(float, re.findall(rf"(?m)^{names} (\S+)$", response.read().decode()))))


class Server(NamedTuple):
    pid: int
    url: str  # of gRPC
    gateway: str
    metrics: str

    def total(self, names: str) -> int:
        return total(self.metrics, names)

    def recoveries(self) -> int:
        """How often it has restarted, or loaded a model again."""
        return self.total(r"tritone_server_re\S+")

    def answers(self) -> bool:
        try:
            with Client(self.url, timeout=_PROBE_SECONDS) as client:
                return bool(list(client.stream("Hello.", max_tokens=8)))
        except TritoneError:
            return False


@contextlib.contextmanager
def started(command: Sequence[Any], grace: float = 0, **options: Any) -> Iterator[subprocess.Popen[Any]]:
    """On leaving, it has `grace` seconds to stop, and is then killed with all that it started."""
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                family = [root := psutil.Process(process.pid), *root.children(recursive=True)]
                process.terminate()
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(grace)
                for member in family:
                    with contextlib.suppress(psutil.NoSuchProcess):
                        member.kill()


@contextlib.contextmanager
def serving(model: Path, log: Path, flags: Sequence[str], variables: Mapping[str, str]) -> Iterator[Server]:
    address = Address.private()
    ports = [f"--{kind}-port={getattr(address, kind)}" for kind in ("http", "grpc", "metrics")]
    command = [*TRITONE, "serve", f"--model={model}", *ports, "--api-port=0", *flags]
    variables = {**os.environ, "TRITONE_DRAIN_SECONDS": "1", **variables}
    with (
        log.open("wb") as output,
        started(command, _STOP_SECONDS, stdout=output, stderr=output, env=variables) as process,
    ):
        while not (ready := re.search(rb"Tritone is ready.*API (\S+)\s", log.read_bytes())):
            if process.poll() is not None:
                raise RuntimeError(
                    f"the server stopped; {log} ends: {log.read_text(errors='replace')[-1000:]}"
                )
            time.sleep(0.1)
        yield Server(
            process.pid,
            address.grpc_url,
            ready[1].decode(),
            f"http://{address.host}:{address.metrics}/metrics",
        )


def answers(url: str) -> bool:
    with contextlib.suppress(OSError), _HTTP.open(url, timeout=1):
        return True
    return False


def warm_gateway(server: Server) -> None:
    """The first request waits for the gateway to start, and loads the language detector."""
    body = b'{"input": "Hello there.", "max_tokens": 8}'
    request = urllib.request.Request(
        f"{server.gateway}/v1/audio/speech", body, {"Content-Type": "application/json"}
    )
    with _HTTP.open(request) as response:
        response.read()
