"""Which family speaks for a command: the default one, unless `--model` names another."""

import argparse
import os
from collections.abc import Container, Iterable
from typing import Any

from tritone import families
from tritone.cli import launch
from tritone.core.errors import CheckpointError
from tritone.families.base import Family, Speech
from tritone_client import InvalidArgument


def add_arguments(
    parser: argparse.ArgumentParser, ability: str = "stages", only: Container[str] | None = None
) -> None:
    """For the families that have this field of `Speech`, with a flag for each option, or `only` for these."""
    default, *others = (family for family in families.speaking() if getattr(family.speech, ability))
    launch.add_url_argument(parser)
    parser.set_defaults(usage_error=parser.error)
    parser.add_argument(
        "--model",
        metavar="REF",
        help=f"another family ({', '.join(family.name for family in others)}); "
        f"or for a private {default.title} server, {default.checkpoints[0].help}",
    )
    added = set()  # families can share an option
    for family in others:
        group = parser.add_argument_group(f"with --model {family.name}")
        for option in abilities(family).options:
            if option.help and option.name not in added and (only is None or option.name in only):
                added.add(option.name)
                form: dict[str, Any] = {"type": option.kind, "metavar": "TEXT" if option.kind is str else "N"}
                form = {"action": argparse.BooleanOptionalAction} if option.kind is bool else form
                group.add_argument(_flag(option.name), help=option.help, **form)
        launch.add_checkpoint_arguments(group, family)


def choose(args: argparse.Namespace, implied: Family | None = None) -> Family:
    """The family that speaks. It leaves the default family's checkpoint in `args.model`."""
    default, *others = families.speaking()
    chosen = implied or default
    named = next((each for each in (default, *others) if each.name == args.model), None)
    if named and (args.url or not _is_checkpoint(default, args.model)):
        chosen, args.model = named, None
    if args.model is not None:
        clash = f"--model names a checkpoint for a private {default.title} server: not with"
        if args.url:
            args.usage_error(f"{clash} --url, where it can only name a family")
        if chosen is not default:
            raise InvalidArgument(f"{clash} {chosen.title}, whose own is {chosen.checkpoints[0].flag}")
    for family in others:
        if (args.url or family is not chosen) and (flags := launch.given_checkpoints(args, family)):
            raise InvalidArgument(
                f"{flags[0].flag} is for a private server: give --model {family.name}, and no --url"
            )
        refuse(args, sorted(_flagged(family) - _flagged(chosen)), f"needs --model {family.name}")
    if args.model is None:
        args.model = os.environ.get(default.checkpoints[0].variable)
    return chosen


def abilities(family: Family) -> Speech:
    assert family.speech is not None
    return family.speech


def options(args: argparse.Namespace, family: Family) -> Any:
    """The family's own options that were given."""
    return given(args, _flagged(family))


def given(args: argparse.Namespace, names: Iterable[str]) -> Any:
    return {name: getattr(args, name) for name in names if getattr(args, name, None) is not None}


def refuse(args: argparse.Namespace, names: Iterable[str], why: str) -> None:
    if name := next(iter(given(args, names)), None):
        raise InvalidArgument(f"{_flag(name)} {why}")


def check_voices(family: Family, voices: Iterable[object]) -> None:
    """Refuse voices that the family cannot use, before a private server is started."""
    for voice in filter(None, voices):
        if isinstance(voice, str) and not abilities(family).named_voices:
            raise InvalidArgument(
                f"{voice!r} is not a file, and {family.title} has no named voices: give a recording"
            )
        if not isinstance(voice, str) and not abilities(family).cloning:
            raise InvalidArgument(f"{family.title} does not clone voices: give a voice's name")


def _flagged(family: Family) -> set[str]:
    return {option.name for option in abilities(family).options if option.help}


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def _is_checkpoint(family: Family, ref: str) -> bool:
    try:
        family.checkpoints[0].name(ref)
    except CheckpointError:
        return False
    return True
