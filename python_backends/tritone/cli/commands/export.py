"""Add Tritone's models to the model repository of an existing Triton cluster."""

import argparse
import re
import sys
import sysconfig
from pathlib import Path

from tritone.cli import launch
from tritone.families import checkpoints
from tritone.server.export import Export, gpu_models


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="the repository; it may hold other models")
    launch.add_families_arguments(parser)
    parser.add_argument("--prefix", default="", help="put before each model's name, such as team_")
    repeated = [
        ("--gpu", _gpus, "[MODEL=]IDS", "such as xtts_gpt=0,1 or xtts_latents=cpu; no MODEL is all stages"),
        ("--instances", _count, "MODEL=N", "such as xtts_stream=4; on GPUs, the number for each GPU"),
        ("--set", _setting, "NAME=VALUE", "a parameter, such as dtype=bfloat16, of every model that has it"),
        (
            "--compat",
            _compat,
            "NAME[=MODEL]",
            "add a model for the clients of cosyvoice2, spark_tts or f5_tts; NAME=xtts_stream streams",
        ),
    ]
    for flag, kind, metavar, meaning in repeated:
        parser.add_argument(flag, type=kind, action="append", default=[], metavar=metavar, help=meaning)
    parser.add_argument(
        "--pack-env", action="store_true", help="include the server's Python packages, about 8 GB"
    )
    parser.add_argument("--replace", action="store_true", help="replace an earlier export of these names")


def run(args: argparse.Namespace) -> int:
    chosen, gpus = launch.chosen_families(args), dict(args.gpu)
    if "" in gpus:
        gpus = dict.fromkeys(gpu_models(chosen), gpus.pop("")) | gpus
    refs = {each.parameter: each.name(getattr(args, each.parameter)) for each in checkpoints(chosen)}
    parameters = refs | dict(args.set)
    export = Export(
        chosen, args.prefix, gpus, dict(args.instances), parameters, args.pack_env, dict(args.compat)
    )
    print(*export.write(args.folder, args.replace), sep="\n")
    needs = f"Python {sysconfig.get_python_version()}" if args.pack_env else "tritone[server] in its Python"
    named = ("checkpoint is " if len(refs) == 1 else "checkpoints are ") + " and ".join(
        parameters[key] for key in refs
    )
    print(f"The {named}. The server needs {needs}.", file=sys.stderr)
    return 0


def _gpus(text: str) -> tuple[str, list[int]]:
    model, _, ids = text.rpartition("=")
    if not re.fullmatch(r"cpu|[0-9]{1,3}(,[0-9]{1,3})*", ids):
        raise argparse.ArgumentTypeError(f"{ids!r} is neither cpu nor GPU numbers such as 0,1")
    return model, [] if ids == "cpu" else sorted(set(map(int, ids.split(","))))


def _compat(text: str) -> tuple[str, str]:
    name, _, entry = text.partition("=")
    return name, entry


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
