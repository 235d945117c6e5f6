"""Measure a server under load."""

import argparse
import asyncio
import dataclasses
import json
import math
import os
import random
import sys
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from tritone import families
from tritone.cli import inputs, launch, speech_family
from tritone.cli.bench import framing, load, report, wer, workload
from tritone.cli.bench.gateway_target import Gateway
from tritone.cli.bench.grpc_target import Grpc
from tritone.families.base import Family
from tritone_client.client import Client
from tritone_client.errors import InvalidArgument, TritoneError
from tritone_client.types import Voice

_VOICES = 16
_CALLERS_PER_PROCESS = 32


def add_arguments(parser: argparse.ArgumentParser) -> None:
    count, amount = _positive(int), _positive(float)
    parser.add_argument("--target", metavar="NAME", help="the Triton model (the family's <name>_stream)")
    parser.add_argument(
        "--gateway", metavar="URL", help="call a running gateway instead, such as http://127.0.0.1:8080"
    )
    parser.add_argument("--format", choices=list(framing.COUNTERS), help="the gateway's audio format (mp3)")
    arrivals = parser.add_mutually_exclusive_group()
    arrivals.add_argument("--concurrency", type=count, default=1, metavar="N", help="callers at once (1)")
    arrivals.add_argument("--rate", type=amount, metavar="N", help="Poisson arrivals a second")
    parser.add_argument("--live", action="store_true", help="each caller listens before it asks again")
    parser.add_argument("--seconds", type=amount, default=20, metavar="N", help="how long to measure (20)")
    parser.add_argument("--warmup", type=amount, default=3, metavar="N", help="seconds before that (3)")
    parser.add_argument("--processes", type=count, metavar="N", help="client processes (one for 32 callers)")
    parser.add_argument("-f", "--file", type=Path, help="texts, one a line (3,125 built-in sentences)")
    parser.add_argument(
        "--mix",
        type=_shares,
        metavar="S:P:B",
        help="shares of the callers or arrivals that send sentences, paragraphs and books, such as 90:9:1",
    )
    parser.add_argument(
        "--book-characters", type=count, default=100_000, metavar="N", help="for --mix (%(default)s)"
    )
    parser.add_argument("--language", metavar="L", help="a code, or auto (en, but auto at the gateway)")
    inputs.add_encoding_argument(parser)
    voices = parser.add_mutually_exclusive_group()
    voices.add_argument(
        "--voice",
        action="append",
        default=[],
        metavar="NAME-OR-FILE",
        help=f"repeat it for more voices ({_VOICES} synthetic ones, cloned beforehand, if the family can)",
    )
    voices.add_argument(
        "--new-voices", action="store_true", help="send a new 6 s recording with each request"
    )
    parser.add_argument("--word-timestamps", action="store_true", help="ask for word times with each request")
    parser.add_argument("--min-tokens", type=count, metavar="N")
    parser.add_argument("--max-tokens", type=count, metavar="N")
    parser.add_argument(
        "--tokens-per-character",
        type=amount,
        metavar="N",
        help="for random weights, which do not stop by themselves; XTTS's real speech has about 1.45",
    )
    parser.add_argument(
        "--wer",
        action="store_true",
        help="instead of timing it, transcribe its speech and report the word error rate "
        "(of 100 everyday sentences in its default voice)",
    )
    parser.add_argument(
        "--whisper", default="openai/whisper-small", metavar="REF", help="for --wer (%(default)s)"
    )
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the figures here")
    speech_family.add_arguments(parser)


def run(args: argparse.Namespace) -> int:
    _check_gateway(args)
    args.url = args.url or args.gateway  # either way, no private server starts
    targeted = (each for each in families.speaking() if (args.target or "").endswith(each.entry_models))
    family = speech_family.choose(args, next(targeted, None))
    args.target = args.target or f"{family.name}_stream"
    if not (family.default or args.target.endswith(family.entry_models)):
        raise InvalidArgument(f"with --model {family.name}, --target is {' or '.join(family.entry_models)}")
    if args.live and args.rate:
        raise InvalidArgument("--live goes with --concurrency, not with --rate")
    if args.wer and (args.live or args.rate or args.new_voices or args.mix):
        raise InvalidArgument(
            "--wer speaks each text once, so it does not go with --live, --rate, --new-voices or --mix"
        )
    if args.word_timestamps and (args.wer or args.gateway):
        raise InvalidArgument("--word-timestamps does not go with --wer or --gateway")
    if args.tokens_per_character and (args.min_tokens or args.max_tokens):
        raise InvalidArgument("--tokens-per-character sets --min-tokens and --max-tokens itself")
    built_in = workload.everyday_sentences if args.wer else workload.sentences
    texts = inputs.lines(args.file, args.encoding) if args.file else built_in()
    voices: list[str | bytes | Voice] = [inputs.voice(given) for given in args.voice]
    speech_family.check_voices(family, voices)
    if not (voices or args.new_voices or speech_family.abilities(family).voice_store):
        voices.append("")
    lengths = args.tokens_per_character, args.min_tokens, args.max_tokens
    options = speech_family.options(args, family) | speech_family.given(args, ["language"])
    options |= {"word_timestamps": True} if args.word_timestamps else {}
    mix = workload.mixed(texts, args.mix, args.book_characters) if args.mix else {}
    work = workload.Workload(args.target, texts, voices, *lengths, options, mix)

    figures = _measure_wer(args, family, work) if args.wer else _measure_load(args, family, work)
    if args.json:
        args.json.write_text(json.dumps({"target": args.target} | figures, indent=2) + "\n", encoding="utf-8")
    return int(bool(figures.get("errors")))


def _check_gateway(args: argparse.Namespace) -> None:
    if not args.gateway:
        speech_family.refuse(args, ["format"], "goes with --gateway")
    elif args.url or args.wer:
        raise InvalidArgument("--gateway does not go with --url or --wer")
    elif args.prefix:
        raise InvalidArgument("--prefix goes with --url: a gateway has its own")
    elif not args.gateway.startswith(("http://", "https://")):
        raise InvalidArgument(f"--gateway is a URL such as http://127.0.0.1:8080, not {args.gateway!r}")
    elif find_spec("aiohttp") is None:
        raise TritoneError("--gateway needs aiohttp: install Tritone's `bench` extra")


def _measure_load(args: argparse.Namespace, family: Family, work: workload.Workload) -> dict[str, Any]:
    wanted = math.ceil((args.rate or args.concurrency) / _CALLERS_PER_PROCESS)
    processes = args.processes or max(1, min(wanted, (os.cpu_count() or 1) // 4))
    plan = load.Load(args.concurrency, args.rate, args.live, args.warmup, args.seconds, processes)
    gateway = (
        Gateway(args.gateway.rstrip("/").removesuffix("/v1"), args.format or "mp3") if args.gateway else None
    )
    needs_voices = not (work.voices or args.new_voices)
    with launch.server_url(args, families.folders([family])) as url:
        if needs_voices and gateway:  # its route takes no cloned voice
            work.voices.extend(asyncio.run(gateway.voices())[:_VOICES] or [""])
        elif needs_voices:
            with Client(url, prefix=args.prefix) as client:
                work.voices.extend(_synthetic_voices(client, family))
        alignment = _word_alignment(url, args.prefix, work) if args.word_timestamps else ""
        calls, client_cpu = load.run(gateway or Grpc(url, args.prefix), work, plan)
    figures = report.summarise(calls, args.seconds, client_cpu)
    print(report.table(figures))
    if alignment:
        print(f"word alignment: {alignment}")
        figures["word_alignment"] = alignment
    return dataclasses.asdict(plan) | ({"format": gateway.format} if gateway else {}) | figures


def _synthetic_voices(client: Client, family: Family) -> list[str | Voice]:
    recordings = map(workload.synthetic_recording, range(_VOICES))
    try:
        return [client.clone(recording, model=f"{family.name}_conditioning") for recording in recordings]
    except InvalidArgument as error:  # some of a family's checkpoints may not clone
        print(f"Using the default voice: {error}", file=sys.stderr)
        return [""]


def _word_alignment(url: str, prefix: str, work: workload.Workload) -> str:
    """How the server times words, since the proportional estimate costs it next to nothing."""
    with Client(url, prefix=prefix) as client:
        return client.speak(**work.request(random.Random(0))).word_alignment


def _measure_wer(args: argparse.Namespace, family: Family, work: workload.Workload) -> dict[str, Any]:
    transcriber = wer.Transcriber(args.whisper)
    with launch.server_url(args, families.folders([family])) as url:
        voiced = dataclasses.replace(work, voices=work.voices or [""])
        speech = wer.synthesize(url, voiced, args.concurrency, args.prefix)
    figures = transcriber.score(work.texts, transcriber.transcribe(speech))
    for text, heard in figures["misheard"]:
        print(f"sent:  {text}\nheard: {heard}\n")
    print(f"word error rate {figures['word_error_rate']:.1%} in {len(speech)} texts, by {args.whisper}")
    return {"concurrency": args.concurrency, "whisper": args.whisper} | figures


def _shares(text: str) -> list[float]:
    try:
        shares = [float(share) for share in text.split(":")]
    except ValueError:
        shares = []
    if len(shares) != len(workload.KINDS) or not (
        any(shares) and all(0 <= each < math.inf for each in shares)
    ):
        raise argparse.ArgumentTypeError(f"give three shares, such as 90:9:1, not {text!r}")
    return shares


def _positive(kind: Callable[[str], float]) -> Callable[[str], float]:
    def positive_number(text: str) -> float:
        if not 0 < (value := kind(text)) < math.inf:
            raise ValueError(text)
        return value

    return positive_number
