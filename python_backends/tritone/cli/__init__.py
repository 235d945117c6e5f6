"""The `tritone` command."""

import argparse
import signal
import sys
from importlib.metadata import version

from tritone.cli.commands import (
    bench,
    check,
    export,
    normalize,
    perf_analyzer,
    serve,
    speak,
    summarize,
    voices,
)
from tritone.core.errors import TritoneError as ServerError
from tritone_client.errors import TritoneError


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="tritone", description="Speech models on Triton and vLLM.")
    parser.add_argument("--version", action="version", version=version("tritone"))
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in (speak, summarize, serve, voices, normalize, check, bench, perf_analyzer, export):
        name = module.__name__.rpartition(".")[2].replace("_", "-")
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    args = parser.parse_args(argv)

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # clean up as for Ctrl-C
    try:
        return int(args.run(args))
    except (TritoneError, ServerError, OSError) as error:
        print(f"tritone: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
