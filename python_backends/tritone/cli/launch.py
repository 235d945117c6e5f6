"""Starting a server from a command. The server's packages are imported only here, and only when needed."""

import argparse
import contextlib
import os
import sys
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping
from importlib.util import find_spec
from pathlib import Path

from tritone import families
from tritone.families.base import CheckpointOption, Family
from tritone_client import Client, InvalidArgument, TritoneError


def add_checkpoint_arguments(parser: "argparse._ActionsContainer", family: Family) -> None:
    for option in family.checkpoints:
        parser.add_argument(
            option.flag, metavar="REF", default=os.environ.get(option.variable), help=option.help
        )


def add_families_arguments(parser: argparse.ArgumentParser) -> None:
    """`--families` and every family's checkpoints, for `chosen_families`."""
    families.add_argument(parser)
    for family in families.installed().values():
        add_checkpoint_arguments(parser, family)


def given_checkpoints(args: argparse.Namespace, family: Family) -> list[CheckpointOption]:
    """The family's checkpoint flags that are on the command line."""
    taken = (each for each in family.checkpoints if each.parameter in args)
    return [each for each in taken if getattr(args, each.parameter) != os.environ.get(each.variable)]


def chosen_families(args: argparse.Namespace) -> tuple[Family, ...]:
    chosen, named = families.parse(args.families), families.installed().get(args.model)
    if named and not named.default and not Path(args.model).exists():
        raise InvalidArgument(
            f"here --model is {families.default().title}'s checkpoint: "
            f"for {named.title}, give --families {named.name}"
        )
    for family in families.installed().values():
        if family not in chosen and (given := given_checkpoints(args, family)):
            raise InvalidArgument(f"{given[0].flag} is for the family {family.name}: add it to --families")
    return chosen


def add_url_argument(
    parser: argparse.ArgumentParser, group: "argparse._ActionsContainer | None" = None
) -> None:
    """`--url`, in `group` if there is one, and the `--prefix` that goes with it."""
    (group or parser).add_argument(
        "--url", metavar="HOST:GRPC_PORT", help="a running server; default: start a private one"
    )
    parser.add_argument(
        "--prefix", default="", metavar="P", help="with --url: what its models' names start with"
    )


def check_prefix(args: argparse.Namespace) -> None:
    if args.prefix and not args.url:
        raise InvalidArgument("--prefix names the models of a running server: give its --url")


def add_server_arguments(parser: argparse.ArgumentParser) -> None:
    where = parser.add_mutually_exclusive_group()
    add_url_argument(parser, where)
    add_checkpoint_arguments(where, families.default())


def checkpoint_variables(args: argparse.Namespace, chosen: Iterable[Family]) -> dict[str, str]:
    """Fetch these families' checkpoints, and return the variables that name them to a server."""
    if find_spec("vllm") is None:
        raise TritoneError("only the client is installed: install Tritone's `server` extra, or give --url")
    return {
        option.variable: option.fetch(getattr(args, option.parameter, os.environ.get(option.variable)))
        for option in families.checkpoints(chosen)
    }


@contextlib.contextmanager
def server_url(args: argparse.Namespace, models: Collection[str]) -> Iterator[str]:
    """The server that `--url` names, or a private one with just these models."""
    check_prefix(args)
    if args.url:
        yield args.url
        return
    needed = families.needed_by(models)
    checkpoints, folders = checkpoint_variables(args, needed), families.folders(needed)

    from tritone.server.repository import assembled

    with (
        assembled({name: folders[name] for name in models}) as repository,
        private_server(repository, needed, checkpoints) as url,
    ):
        yield url


@contextlib.contextmanager
def private_server(
    repository: Path, chosen: Collection[Family], checkpoints: Mapping[str, str]
) -> Iterator[str]:
    from tritone.server import hardware
    from tritone.server.address import Address
    from tritone.server.process import Server

    variables = {**checkpoints, **hardware.usable_devices(chosen, checkpoints)}
    print("Starting a private server. To keep one running: tritone serve", file=sys.stderr)
    with (
        tempfile.TemporaryDirectory() as scratch,
        Server(Address.private(), repository, variables, log=Path(scratch, "log")) as server,
    ):
        yield server.address.grpc_url


@contextlib.contextmanager
def client(args: argparse.Namespace, models: Collection[str]) -> Iterator[Client]:
    """A client of `server_url`."""
    with server_url(args, models) as url, Client(url, prefix=args.prefix) as connected:
        yield connected
