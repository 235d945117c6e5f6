"""Add Tritone's models to the model repository of an existing Triton cluster."""

import argparse
import re
import sys
import sysconfig
from pathlib import Path

from tritone import hub
from tritone.server.export import Export, gpu_models
from tritone.xtts.files import BUILT_IN, locate
from tritone_client.cli import launch


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="the repository; it may hold other models")
    launch.add_family_argument(parser, "xtts")
    parser.add_argument("--prefix", default="", help="put before each model's name, such as team_")
    repeated = [
        (
            "--gpu",
            _gpus,
            "[MODEL=]IDS",
            "such as xtts_gpt=0,1 or xtts_latents=cpu; without MODEL, all stages",
        ),
        ("--instances", _count, "MODEL=N", "such as xtts_stream=4; on GPUs, the number for each GPU"),
        ("--set", _setting, "NAME=VALUE", "a parameter, such as dtype=bfloat16, of every model that has it"),
    ]
    for flag, kind, metavar, meaning in repeated:
        parser.add_argument(flag, type=kind, action="append", default=[], metavar=metavar, help=meaning)
    parser.add_argument(
        "--pack-env", action="store_true", help="include the server's Python packages, about 8 GB"
    )
    parser.add_argument("--replace", action="store_true", help="replace an earlier export of these names")


def run(args: argparse.Namespace) -> int:
    gpus = dict(args.gpu)
    if "" in gpus:
        gpus = dict.fromkeys(gpu_models(), gpus.pop("")) | gpus
    parameters = {"model": _checkpoint(args.model or BUILT_IN)} | dict(args.set)
    export = Export(args.prefix, gpus, dict(args.instances), parameters, args.pack_env)
    print(*export.write(args.folder, args.replace), sep="\n")
    needs = f"Python {sysconfig.get_python_version()}" if args.pack_env else "tritone[server] in its Python"
    print(f"The checkpoint is {parameters['model']}. The server needs {needs}.", file=sys.stderr)
    return 0


def _checkpoint(ref: str) -> str:
    """The server opens it, so a hub id is not downloaded here and a path must not be relative."""
    return ref if ref == BUILT_IN or hub.is_hub_id(ref) else locate(ref).ref


def _gpus(text: str) -> tuple[str, list[int]]:
    model, _, ids = text.rpartition("=")
    if not re.fullmatch(r"cpu|[0-9]{1,3}(,[0-9]{1,3})*", ids):
        raise argparse.ArgumentTypeError(f"{ids!r} is neither cpu nor GPU numbers such as 0,1")
    return model, [] if ids == "cpu" else sorted(set(map(int, ids.split(","))))


def _count(text: str) -> tuple[str, int]:
    model, count = _setting(text)
    if not re.fullmatch(r"[1-9][0-9]{0,2}", count):
        raise argparse.ArgumentTypeError(f"{count!r} is not a number from 1 to 999")
    return model, int(count)


def _setting(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} has no '='")
    return name, value
