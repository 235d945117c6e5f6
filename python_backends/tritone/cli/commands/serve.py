"""Run tritonserver on the model repository, with the HTTP gateway in front of it."""

import argparse
import contextlib
import sys
from pathlib import Path

from tritone.cli import launch
from tritone.server import hardware
from tritone.server.plan import Plan


def add_arguments(parser: argparse.ArgumentParser) -> None:
    launch.add_families_arguments(parser)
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
    chosen = launch.chosen_families(args)
    plan = Plan(chosen, args.profile == "small", args.repository, args.flags)
    checkpoints = launch.checkpoint_variables(args, chosen)
    # An operator's own repository may keep the stages off the GPUs. If not, they name the cause as they load.
    devices = {} if args.repository else hardware.usable_devices(chosen, checkpoints)
    if args.profile != "small" and (advice := hardware.memory_advice(chosen)):
        print(advice, file=sys.stderr)

    from tritone.server.address import Address
    from tritone.server.gateway import access, serving
    from tritone.server.gateway.settings import Settings, most_workers
    from tritone.server.process import Server

    address = Address(args.host, args.http_port, args.grpc_port, args.metrics_port)
    host = f"[{address.local_host}]" if ":" in address.local_host else address.local_host
    settings = Settings(
        f"{host}:{address.grpc}", families=chosen, workers=most_workers(args.profile == "small")
    )
    if settings.keys and not access.is_loopback(args.host):
        print(
            f"Triton's own ports on {args.host} need no key. To open only the gateway, use --api-host.",
            file=sys.stderr,
        )
    with contextlib.ExitStack() as stack:
        listener = stack.enter_context(serving.listen(args.api_host or args.host, args.api_port))
        repository = stack.enter_context(plan.repository())
        variables = plan.variables() | checkpoints | devices
        server = stack.enter_context(
            Server(address, repository, variables, plan.flags, probes=plan.probes(), reloads=plan.reloads)
        )
        triton = f"HTTP {args.host}:{address.http}, gRPC {address.grpc_url}"
        print(f"Tritone is ready: {triton}, API {serving.url_of(listener)}", flush=True)
        serving.run(listener, settings, keep_going=lambda: server.running)
        return int(not server.running and server.wait() != 0)
