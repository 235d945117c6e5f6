"""Measure one model with NVIDIA's perf_analyzer, which is fetched and given inputs."""

import argparse
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from tritone import families
from tritone.cli import inputs, launch, stage_calls
from tritone.cli.bench import analyzer_inputs
from tritone.families.base import Family
from tritone_client import InvalidArgument


def add_arguments(parser: argparse.ArgumentParser) -> None:
    launch.add_server_arguments(parser)
    for family in families.installed().values():
        if not family.default:
            launch.add_checkpoint_arguments(parser, family)
    parser.add_argument(
        "--target",
        metavar="MODEL",
        default=families.default().name,
        help="an entry model, the ensemble, or a stage of XTTS or Qwen3-TTS (%(default)s)",
    )
    parser.add_argument("-f", "--file", type=Path, help="texts, one a line (16 built-in ones)")
    inputs.add_encoding_argument(parser)
    parser.add_argument(
        "--voice", action="append", metavar="NAME-OR-FILE", help="repeat it for more (the default voice)"
    )
    parser.add_argument(
        "--tokens-per-character", type=float, metavar="N", help="for random weights, as in `tritone bench`"
    )
    parser.add_argument("--inputs", type=Path, metavar="FILE", help="keep the inputs here, for your own runs")
    parser.add_argument("flags", nargs="*", metavar="-- FLAG", help="passed on to perf_analyzer")


def run(args: argparse.Namespace) -> int:
    from tritone.server import analyzer

    family = _family_of(args.target)
    texts = inputs.lines(args.file, args.encoding) if args.file else analyzer_inputs.built_in_texts(family)
    voices = [inputs.voice(given) for given in args.voice or ()] or [""]
    program = analyzer.find()
    with launch.server_url(args, families.folders([family])) as url, tempfile.TemporaryDirectory() as scratch:
        with stage_calls.calling(url, args.prefix) as call:
            made = analyzer_inputs.requests(
                family, args.target, call, texts, voices, args.tokens_per_character
            )
        analyzer_inputs.write(file := args.inputs or Path(scratch, "inputs.json"), made)
        command = [*program.command, "-m", args.prefix + args.target, "-i", "grpc", "-u", url, "--async"]
        command += ["--streaming"] * args.target.endswith("_stream") + [f"--input-data={file}", *args.flags]
        print(shlex.join(command), file=sys.stderr, flush=True)
        status = subprocess.run(command, env=os.environ | program.variables(), check=False)
    return int(status.returncode != 0)


def _family_of(model: str) -> Family:
    for family in families.installed().values():
        if model in family.models:
            return family
    raise InvalidArgument(f"{model!r} is not one of Tritone's models; an export's prefix goes in --prefix")
