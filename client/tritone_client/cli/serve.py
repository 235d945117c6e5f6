"""Run tritonserver on the model repository, with the HTTP gateway in front of it."""

import argparse
import contextlib
import sys
import tempfile
from pathlib import Path

from tritone_client.cli import launch


def add_arguments(parser: argparse.ArgumentParser) -> None:
    launch.add_family_argument(parser, "xtts")
    parser.add_argument("--families", choices=["xtts"], default="xtts", help="the model families to load")
    parser.add_argument(
        "--profile",
        choices=["fast", "small"],
        default="fast",
        help="small serves about 20 streams in 4 GB of GPU memory, without the ensemble (%(default)s)",
    )
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (%(default)s)")
    for name, port in (("http", 8000), ("grpc", 8001), ("metrics", 8002)):
        parser.add_argument(f"--{name}-port", type=int, default=port, metavar="N", help="(%(default)s)")
    parser.add_argument(
        "--api-port",
        type=int,
        default=8080,
        metavar="N",
        help="the gateway's port; 0 takes a free one. Its key, if any, is TRITONE_API_KEY (%(default)s)",
    )
    parser.add_argument("--api-host", metavar="HOST", help="the gateway's address, if it is not --host")
    parser.add_argument(
        "--repository", type=Path, metavar="DIR", help="your own copy of the model repository"
    )
    parser.add_argument("flags", nargs="*", metavar="-- FLAG", help="passed on to tritonserver")


def run(args: argparse.Namespace) -> int:
    variables = launch.checkpoint_variables(args, ["xtts"])
    from tritone.server import profiles
    from tritone.server.gateway import access, serving
    from tritone.server.gateway.settings import Settings
    from tritone.server.process import Address, Server
    from tritone.server.repository import copy_repository, default_repository

    address = Address(args.host, args.http_port, args.grpc_port, args.metrics_port)
    repository, flags = args.repository, args.flags
    host = address.local_host
    settings = Settings(f"[{host}]:{address.grpc}" if ":" in host else f"{host}:{address.grpc}")
    if settings.key and not access.is_loopback(args.host):
        print(
            f"Triton's own ports on {args.host} need no key. To open only the gateway, use --api-host.",
            file=sys.stderr,
        )
    with contextlib.ExitStack() as stack:
        listener = stack.enter_context(serving.listen(args.api_host or args.host, args.api_port))
        if args.profile == "small":
            variables, flags = profiles.small_variables() | variables, profiles.SMALL_FLAGS + flags
            scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="tritone-repository-")))
            repository = repository or copy_repository(scratch, profiles.SMALL_GROUPS)
        server = stack.enter_context(Server(address, repository or default_repository(), variables, flags))
        triton = f"HTTP {args.host}:{address.http}, gRPC {address.grpc_url}"
        print(f"Tritone is ready: {triton}, API {serving.url_of(listener)}", flush=True)
        serving.run(listener, settings, keep_going=lambda: server.running)
        return int(not server.running and server.wait() != 0)
