"""MiMo-Audio's speed on random weights: through Triton, stage by stage, and as the reference's plain loop.

The reference loads while the server starts, and is measured while the server is idle.
"""

import argparse
import contextlib
import dataclasses
from functools import partial
from pathlib import Path

import tritonclient.grpc as triton_grpc
from mimo_served import Served
from mimo_stages import Stages
from mimo_workload import prompt
from parts import Parts, Results, carry_out, device_of, parser_of

from tritone import families
from tritone.cli.bench.load import Load
from tritone.families.base import shipped_repository
from tritone.families.mimo.checkpoint.codec import Checkpoint
from tritone.families.mimo.codec.spans import full_lookahead
from tritone.server.address import Address
from tritone.server.process import Server
from tritone.server.repository import loading
from tritone_client import Client

PARTS = ("first", "stream", "load", "plain", "stage", "whole", "live", "transcribe")


def write_weights(model: Path, size: str, device: str) -> None:
    import torch

    from random_weights import mimo as random_weights

    small = dataclasses.replace(random_weights.SMALL, steer=random_weights.FULL.steer)
    random_weights.write(model, random_weights.FULL if size == "full" else small, device)
    torch.cuda.empty_cache()


def served_parts(url: str, model: Path, args: argparse.Namespace, stack: contextlib.ExitStack) -> Parts:
    """The most telling first, in case time runs out."""
    served = Served(url, stack.enter_context(Client(url, timeout=20)))
    stages = Stages(
        stack.enter_context(triton_grpc.InferenceServerClient(url)), prompt(model), args.callers[0]
    )
    window = partial(Load, warmup=args.warmup, seconds=args.seconds, processes=args.processes)
    streams, whole = (partial(served.under_load, model) for model in ("mimo_stream", "mimo"))
    full = full_lookahead(Checkpoint(str(model / "tokenizer")).config)
    return {
        "first audio ms, lookahead 0": partial(served.first_audio, lookahead=0),
        "stream alone": served.one_stream,
        **{f"whole utterances, {n} callers": partial(whole, window(n)) for n in args.callers},
        **{f"live streams, {n}": partial(streams, window(n, live=True)) for n in args.streams},
        **{f"load of {n} streams": partial(streams, window(n)) for n in args.callers},
        "stage llm": stages.llm,
        "stage vocoder": stages.vocoder,
        "stage encoder": stages.encoder,
        "first audio ms, default lookahead": served.first_audio,
        "first audio ms, lookahead 0, new voice": partial(served.first_audio, cloned=True, lookahead=0),
        "transcribe": served.transcription,
        f"first audio ms, lookahead {full}": partial(served.first_audio, lookahead=full),
        "stream alone, lookahead 0": partial(served.one_stream, lookahead=0),
    }


def run(args: argparse.Namespace, model: Path, results: Results, stack: contextlib.ExitStack) -> None:
    with results.part("weights") as figures:
        device = device_of(figures)
        if not (model / "llm/model.safetensors.index.json").exists():  # which is written last
            write_weights(model, args.size, device)
    if "error" in figures:
        return

    server, parts = None, Parts()
    if set(args.only) != {"plain"}:
        variables = {
            "TRITONE_MIMO_MODEL": str(model / "llm"),
            "TRITONE_MIMO_TOKENIZER": str(model / "tokenizer"),
            "TRITONE_DRAIN_SECONDS": "0",
        } | ({"TRITONE_MIMO_VLLM": args.vllm} if args.vllm else {})
        flags, log = loading(families.installed()["mimo"].models), args.out / "mimo-server.log"
        server = Server(Address.private(), shipped_repository(), variables, flags, log)
    if "plain" in args.only:
        with results.part("reference loaded", 60):
            from mimo_plain import PlainLoop

            parts["plain loop"] = PlainLoop(model, device).measure
    if server:
        with results.part("server ready"):
            stack.enter_context(server)
            served = list(served_parts(server.address.grpc_url, model, args, stack).items())
            parts = dict(served[:2]) | parts | dict(served[2:])

    results.measure(parts, args)


def main() -> int:
    parser = parser_of(__doc__, PARTS, warmup=7, seconds=15)
    parser.add_argument("--callers", type=int, nargs="+", default=[384], help="one load for each number")
    parser.add_argument("--streams", type=int, nargs="+", default=[300], help="each played in real time")
    return carry_out(run, parser.parse_args(), "mimo")


if __name__ == "__main__":
    raise SystemExit(main())
