"""`tritone serve` in a process of its own."""

import argparse
import contextlib
import os
import signal
import subprocess
import sys

import httpx
import tritonclient.grpc as triton_grpc

from tritone.server.address import Address

MIMO = {"mimo", "mimo_stream", "mimo_encoder", "mimo_llm", "mimo_vocoder"}
QWEN3 = {
    "qwen3",
    *(f"qwen3_{name}" for name in ("stream", "live", "voices", "conditioning", "talker", "codec")),
}


@contextlib.contextmanager
def serve(*flags, python=sys.executable, variables=None, wrapper=()):
    """Yields what the helpers of `support` take for a server, with the gateway's URL."""
    address = Address.private()
    ports = [f"--{name}-port={getattr(address, name)}" for name in ("http", "grpc", "metrics")]
    command = [*wrapper, python, "-m", "tritone_client", "serve", *ports, "--api-port=0", *flags]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, env=os.environ | (variables or {})
    ) as process:
        try:
            ready = next(line for line in process.stdout if line.startswith("Tritone is ready"))
            yield argparse.Namespace(address=address, process=process, api=ready.split()[-1])
        finally:
            process.send_signal(signal.SIGTERM)
            process.communicate()
    assert process.returncode == 0


def loaded(server):
    with triton_grpc.InferenceServerClient(server.address.grpc_url) as control:
        return {model.name for model in control.get_model_repository_index().models if model.state == "READY"}


def health(server):
    return httpx.get(f"{server.api}/health", trust_env=False).status_code
