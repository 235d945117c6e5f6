"""vLLM-Omni 0.26.0 on the weights and texts of qwen3.py, streaming a preset voice over its HTTP route.

It keeps its shipped settings, but for its memory and the number of requests that it runs at once.
"""

import argparse
import contextlib
import json
import os
import sys
import time
from functools import partial
from pathlib import Path
from typing import Any

import monitor
from parts import Figures, Results, carry_out, device_of, parser_of
from processes import answers, started
from qwen3_workload import LANGUAGE, SPEAKER, TEXTS, load_figures, write_weights

from tritone.cli.bench import load
from tritone.cli.bench.gateway_target import Gateway
from tritone.cli.bench.workload import Workload
from tritone.server.address import Address

PARTS = ("first", "preset")
_NAME = "qwen3_stream"  # the load's driver streams from a model whose name ends so
_TALKER_SHARE, _KV_SHARE = 0.75, 0.4  # of --memory-gib
_FAILURE = "failed to start"  # in its log, some time before it exits
_LOG_CHARACTERS = 5000
_PRIVATE = {
    "VLLM_NO_USAGE_STATS": "1",
    "DO_NOT_TRACK": "1",
    "HF_HUB_OFFLINE": "1",
    "VLLM_HOST_IP": "127.0.0.1",
}


class OmniWorkload(Workload):
    def request_for(self, text: str, voice: Any) -> dict[str, Any]:
        """The frame of its last token is never made."""
        own = {"task_type": "CustomVoice", "stream_format": "audio", "max_new_tokens": len(text) + 1}
        return {"text": text, "model": self.model, "voice": voice, "language": LANGUAGE, **own}


def command(args: argparse.Namespace, model: Path, address: Address) -> list[str]:
    """The KV cache has a fixed size, since other work on the card would mislead the measuring of it."""
    memory, slots = args.memory_gib * 2**30, {"max_num_seqs": args.slots}
    share = memory / (monitor.Card().total_bytes() or memory)
    talker = {
        "gpu_memory_utilization": _TALKER_SHARE * share,
        "kv_cache_memory_bytes": int(_KV_SHARE * memory),
    }
    stages = {
        "0": slots | talker | json.loads(args.vllm or "{}"),
        "1": slots | {"gpu_memory_utilization": (1 - _TALKER_SHARE) * share},
    }
    return [
        *(sys.executable, "-m", "vllm_omni.entrypoints.cli.main", "serve", str(model), "--omni"),
        *(f"--host={address.host}", f"--port={address.http}", f"--served-model-name={_NAME}"),
        *("--stage-overrides", json.dumps(stages), "--disable-uvicorn-access-log", "--disable-log-stats"),
        *(f"--{name}-timeout={args.limit:.0f}" for name in ("init", "stage-init")),
    ]


def start(args: argparse.Namespace, model: Path, log: Path, stack: contextlib.ExitStack) -> Gateway:
    address, output = Address.private(), stack.enter_context(log.open("wb"))
    paths = filter(None, [args.packages and str(args.packages.resolve()), os.environ.get("PYTHONPATH")])
    variables = os.environ | _PRIVATE | {"PYTHONPATH": os.pathsep.join(paths), "VLLM_LOGGING_COLOR": "0"}
    process = stack.enter_context(
        started(command(args, model, address), 3, stdout=output, stderr=output, env=variables)
    )
    url = f"http://{address.host}:{address.http}"
    while not answers(f"{url}/health"):
        if process.poll() is not None or _FAILURE in log.read_text(errors="replace"):
            time.sleep(1)  # for the rest of its traceback
            raise RuntimeError("vLLM-Omni did not start")
        time.sleep(0.5)
    return Gateway(url, "pcm")


def under_load(server: Gateway, callers: load.Load) -> Figures:
    calls, client_cpu = load.run(server, OmniWorkload(_NAME, TEXTS, [SPEAKER]), callers)
    return load_figures(calls, callers.seconds, client_cpu)


def run(args: argparse.Namespace, model: Path, results: Results, stack: contextlib.ExitStack) -> None:
    log = args.out / "qwen3-omni-server.log"
    with results.part("omni ready") as figures:
        write_weights(model, args.size, device_of(figures))
        server = start(args, model, log, stack)
        for callers in (1, max(args.callers)):  # it compiles kernels at their first use
            if errors := under_load(server, load.Load(callers, warmup=0.1, seconds=1))["errors"]:
                raise RuntimeError(f"its first requests failed: {errors}")
    if "error" in figures:
        print(log.read_text(errors="replace")[-_LOG_CHARACTERS:] if log.exists() else "", flush=True)
        return
    (args.out / "qwen3-omni-ready").touch()
    while args.wait_for and not args.wait_for.exists() and results.left() > 0:
        time.sleep(0.1)
    window = partial(load.Load, warmup=args.warmup, seconds=args.seconds, processes=args.processes)
    parts = {"first frames, preset": load.Load(warmup=0.5, seconds=3)}
    parts |= {f"preset voice, {n} streams": window(n) for n in args.callers}
    results.measure({name: partial(under_load, server, each) for name, each in parts.items()}, args)


def main() -> int:
    parser = parser_of(__doc__, PARTS, warmup=5, seconds=8)
    parser.set_defaults(limit=900)
    parser.add_argument("--packages", type=Path, help="a folder with vllm_omni, for the server's PYTHONPATH")
    parser.add_argument("--callers", type=int, nargs="+", default=[192], help="one load for each number")
    # Its code predictor is compiled for each power of two, and torch.compile gives up after eight.
    parser.add_argument("--slots", type=int, default=128, help="max_num_seqs of each engine; it ships 64")
    parser.add_argument("--memory-gib", type=float, default=24, help="for its two engines together")
    parser.add_argument("--wait-for", type=Path, metavar="FILE", help="measure only once this exists")
    return carry_out(run, parser.parse_args(), "qwen3-omni")


if __name__ == "__main__":
    raise SystemExit(main())
