"""Run the gateway alone, in front of a Triton server that has Tritone's models."""

import argparse
import os
import signal
import sys

from tritone import families
from tritone.core.errors import TritoneError
from tritone.server.gateway import serving
from tritone.server.gateway.settings import Settings


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tritone.server.gateway", description=__doc__)
    parser.add_argument("--url", required=True, metavar="HOST:GRPC_PORT", help="the Triton server")
    parser.add_argument("--prefix", default="", metavar="P", help="what its models' names start with")
    parser.add_argument(
        "--models",
        default=os.environ.get("TRITONE_API_MODELS", ""),
        metavar="FILE",
        help='lines such as next = "green_xtts": the Triton model for each `model`. Edits apply at once.',
    )
    parser.add_argument(
        "--host", default="127.0.0.1", metavar="H", help="the address to listen on (%(default)s)"
    )
    parser.add_argument(
        "--port", type=int, default=8080, metavar="N", help="0 takes a free one (%(default)s)"
    )
    families.add_argument(parser)
    args = parser.parse_args()

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        settings = Settings(args.url, args.prefix, families.parse(args.families), models=args.models)
        with serving.listen(args.host, args.port) as listener:
            print(f"The gateway is on {serving.url_of(listener)}", flush=True)
            serving.run(listener, settings)
    except TritoneError as error:
        sys.exit(f"tritone: {error}")


if __name__ == "__main__":
    main()
