"""Starting a server from a command. The server's packages are imported only here, and only when needed."""

import argparse
import contextlib
import os
import sys
import tempfile
from collections.abc import Iterable, Iterator
from importlib.util import find_spec
from pathlib import Path

from tritone.server import families
from tritone_client.errors import InvalidArgument, TritoneError


def add_family_argument(parser: "argparse._ActionsContainer", family: str) -> None:
    """The flags that name the family's checkpoints."""
    for option in families.checkpoints([family]):
        parser.add_argument(
            option.flag, metavar="REF", default=os.environ.get(option.variable), help=option.help
        )


def add_families_arguments(parser: argparse.ArgumentParser) -> None:
    """`--families` and every family's checkpoints, for `chosen_families`."""
    families.add_argument(parser)
    for family in families.FAMILIES:
        add_family_argument(parser, family)


def chosen_families(args: argparse.Namespace) -> tuple[str, ...]:
    chosen = families.parse(args.families)
    if args.model == "mimo" and not Path(args.model).exists():
        raise InvalidArgument("here --model is XTTS's checkpoint: for MiMo-Audio, give --families mimo")
    for family in families.FAMILIES.keys() - chosen:
        for option in families.checkpoints([family]):
            if getattr(args, option.parameter) != os.environ.get(option.variable):
                raise InvalidArgument(f"{option.flag} is for the family {family}: add it to --families")
    return chosen


def add_url_argument(parser: "argparse._ActionsContainer") -> None:
    parser.add_argument(
        "--url", metavar="HOST:GRPC_PORT", help="a running server; default: start a private one"
    )


def add_server_arguments(parser: argparse.ArgumentParser) -> None:
    where = parser.add_mutually_exclusive_group()
    add_url_argument(where)
    add_family_argument(where, "xtts")


def checkpoint_variables(args: argparse.Namespace, names: Iterable[str]) -> dict[str, str]:
    """Fetch these families' checkpoints, and return the variables that name them to a server."""
    if find_spec("vllm") is None:
        raise TritoneError("only the client is installed: install Tritone's `server` extra, or give --url")
    return {
        option.variable: option.fetch(getattr(args, option.parameter, os.environ.get(option.variable)))
        for option in families.checkpoints(names)
    }


@contextlib.contextmanager
def server_url(args: argparse.Namespace, models: list[str]) -> Iterator[str]:
    """The server that `--url` names, or a private one with just these models."""
    if args.url:
        yield args.url
        return
    variables = checkpoint_variables(args, families.needed_by(models))
    from tritone.server.process import Address, Server
    from tritone.server.repository import default_repository, loading

    print("Starting a private server. To keep one running: tritone serve", file=sys.stderr)
    with tempfile.TemporaryDirectory() as scratch:
        log = Path(scratch, "log")
        with Server(Address.private(), default_repository(), variables, loading(models), log) as server:
            yield server.address.grpc_url
