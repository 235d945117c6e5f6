"""Qwen3-TTS's speed on random weights: through Triton, stage by stage, and as the reference package.

One server answers every part, since the checkpoint both clones and has presets.
"""

import argparse
import contextlib
import tempfile
from functools import partial
from pathlib import Path

import qwen3_stages
from parts import Parts, Results, carry_out, device_of, parser_of
from qwen3_served import Served
from qwen3_workload import write_weights

from tritone.cli import stage_calls
from tritone.cli.bench.load import Load
from tritone.families.base import shipped_repository
from tritone.families.qwen3.spec import FAMILY
from tritone.server.address import Address
from tritone.server.process import Server
from tritone.server.repository import loading
from tritone_client import Client

PARTS = ("first", "preset", "cloned", "poisson", "live", "whole", "stage", "reference")
_LIVE_WARMUP = 1.75  # times the others', which is about an utterance, so that the listeners are evenly spread


def served_parts(server: Server, args: argparse.Namespace, stack: contextlib.ExitStack) -> Parts:
    """Light loads come first, since for some seconds after a heavy one, streams start with larger chunks."""
    url = server.address.grpc_url
    served = Served(server, stack.enter_context(Client(url, timeout=20)))
    call = stack.enter_context(stage_calls.calling(url))
    window = partial(Load, warmup=args.warmup, seconds=args.seconds, processes=args.processes)
    listeners = partial(window, live=True, warmup=_LIVE_WARMUP * args.warmup)
    arrivals = window(rate=args.rate, warmup=1, processes=1)
    load = served.under_load
    return {
        "first frames, preset": served.first_frames,
        "first frames, cloned": partial(served.first_frames, cloned=True),
        f"poisson arrivals, {args.rate:g} a second": partial(load, arrivals),
        "stage talker": partial(qwen3_stages.talker, call, args.callers[0]),
        "stage codec": partial(qwen3_stages.codec, call, args.callers[0]),
        **{f"preset voice, {n} streams": partial(load, window(n)) for n in args.callers},
        **{f"cloned voices, {n} streams": partial(load, window(n), cloned=True) for n in args.callers},
        **{f"live streams, {n}": partial(load, listeners(n)) for n in args.streams},
        **{f"whole utterances, {n} callers": partial(load, window(n), model="qwen3") for n in args.callers},
    }


def run(args: argparse.Namespace, model: Path, results: Results, stack: contextlib.ExitStack) -> None:
    with results.part("weights") as figures:
        write_weights(model, args.size, device := device_of(figures))
    if "error" in figures:
        return

    server = None
    if set(args.only) != {"reference"}:
        variables = {
            "TRITONE_QWEN3_MODEL": str(model),
            "TRITONE_VOICES": stack.enter_context(tempfile.TemporaryDirectory()),
            "TRITONE_DRAIN_SECONDS": "0",
        } | ({"TRITONE_QWEN3_VLLM": args.vllm} if args.vllm else {})
        flags, log = loading(set(FAMILY.models) - {"qwen3_live"}), args.out / "qwen3-server.log"
        server = Server(Address.private(), shipped_repository(), variables, flags, log)
    parts, last = Parts(), Parts()
    if "reference" in args.only:
        with results.part("reference imported", 60):  # meanwhile; its weights wait for its turn
            import qwen3_reference

            last["reference"] = partial(qwen3_reference.measure, model, device, args.reference_batch)
    if server:
        with results.part("server ready"):
            parts = served_parts(stack.enter_context(server), args, stack)
    results.measure(parts | last, args)


def main() -> int:
    parser = parser_of(__doc__, PARTS, warmup=4, seconds=8)
    parser.add_argument("--callers", type=int, nargs="+", default=[768], help="one load for each number")
    parser.add_argument("--streams", type=int, nargs="+", default=[1000], help="each played in real time")
    parser.add_argument("--rate", type=float, default=20, help="Poisson arrivals a second")
    parser.add_argument("--reference-batch", type=int, default=64, help="texts in the reference's one call")
    return carry_out(run, parser.parse_args(), "qwen3")


if __name__ == "__main__":
    raise SystemExit(main())
