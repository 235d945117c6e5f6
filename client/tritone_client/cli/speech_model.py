"""Which family speaks for a command: XTTS, unless it has `--model mimo`."""

import argparse
import os
from collections.abc import Iterable
from typing import Any

from tritone.errors import CheckpointError
from tritone.server import families
from tritone.xtts.files import locate
from tritone_client.cli import launch
from tritone_client.errors import InvalidArgument

MIMO = "mimo"
MIMO_STAGES = ["mimo_encoder", "mimo_llm", "mimo_vocoder"]
_MIMO_OPTIONS = ("instruction", "think", "lookahead")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    launch.add_url_argument(parser)
    parser.set_defaults(usage_error=parser.error)
    [xtts] = families.checkpoints(["xtts"])
    parser.add_argument(
        "--model", metavar="REF", help=f"mimo, for MiMo-Audio; or for a private XTTS server, {xtts.help}"
    )
    mimo = parser.add_argument_group("with --model mimo")
    mimo.add_argument("--instruction", metavar="STYLE", help="how to say it, such as 'in a tired whisper'")
    mimo.add_argument(
        "--think",
        action=argparse.BooleanOptionalAction,
        help="reason in text before speaking (on with a voice or an instruction)",
    )
    mimo.add_argument("--lookahead", type=int, metavar="N", help="frames of 40 ms that a stream holds back")
    launch.add_family_argument(mimo, MIMO)


def settle(args: argparse.Namespace, mimo: bool = False) -> bool:
    """Whether MiMo speaks, as it does if `mimo` is given. Leaves XTTS's checkpoint in `args.model`."""
    if args.model == MIMO and (args.url or not _is_xtts_checkpoint(args.model)):
        mimo, args.model = True, None
    if args.model is not None:
        clash = "--model names a checkpoint for a private XTTS server: not with"
        if args.url:
            args.usage_error(f"{clash} --url, where it can only be mimo")
        if mimo:
            raise InvalidArgument(f"{clash} MiMo, whose own is --mimo-model")
    for option in families.checkpoints([MIMO]):
        if getattr(args, option.parameter) != os.environ.get(option.variable) and (args.url or not mimo):
            raise InvalidArgument(f"{option.flag} is for a private server: give --model mimo, and no --url")
    if not mimo:
        refuse(args, _MIMO_OPTIONS, "needs --model mimo")
    if args.model is None:
        args.model = os.environ.get("TRITONE_MODEL")
    return mimo


def given(args: argparse.Namespace, names: Iterable[str]) -> Any:
    return {name: getattr(args, name) for name in names if getattr(args, name) is not None}


def options(args: argparse.Namespace) -> Any:
    return given(args, _MIMO_OPTIONS)


def refuse(args: argparse.Namespace, names: Iterable[str], why: str) -> None:
    if name := next(iter(given(args, names)), None):
        raise InvalidArgument(f"--{name.replace('_', '-')} {why}")


def check_mimo_voices(voices: Iterable[object]) -> None:
    """Here, so that no one waits for a private server to say so."""
    for voice in voices:
        if voice and isinstance(voice, str):
            raise InvalidArgument(f"{voice!r} is not a file, and MiMo has no named voices: give a recording")


def _is_xtts_checkpoint(ref: str) -> bool:
    try:
        locate(ref)
    except CheckpointError:
        return False
    return True
