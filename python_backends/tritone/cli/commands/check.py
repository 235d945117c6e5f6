"""Check this machine and a checkpoint. Run it first: it exits with 0 when all is well."""

import argparse
from collections.abc import Iterator

from tritone.cli import inputs, launch
from tritone.cli.checks import Finding
from tritone.core.errors import TritoneError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    launch.add_families_arguments(parser)
    parser.add_argument(
        "--voice", default="", metavar="NAME-OR-FILE", help="for a checkpoint without a built-in voice"
    )
    parser.add_argument(
        "--whisper", default="openai/whisper-base", metavar="REF", help="the listener (%(default)s)"
    )


def run(args: argparse.Namespace) -> int:
    failures = 0
    for finding in _findings(args):
        print(f"{finding.verdict:<7}{finding.subject}: {finding.text}", flush=True)
        failures += finding.verdict == "FAILED"
    print(f"{failures} failed." if failures else "All is well.")
    return int(failures > 0)


def _findings(args: argparse.Namespace) -> Iterator[Finding]:
    from tritone.cli.checks import machine, models

    chosen, voice, subject = launch.chosen_families(args), inputs.voice(args.voice), "Triton"
    try:
        yield from machine.findings(chosen)
        subject = "checkpoint"
        yield from models.findings(chosen, launch.checkpoint_variables(args, chosen), voice, args.whisper)
    except TritoneError as error:
        yield Finding("FAILED", subject, str(error))
