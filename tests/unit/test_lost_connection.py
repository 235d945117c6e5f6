"""A connection that breaks is `Unavailable`, whatever gRPC was doing at the time."""

import asyncio
import itertools

import grpc
import pytest

from tritone_client import Unavailable, _failures


async def test_a_connection_lost_while_sending_is_unavailable():
    """The failed write and the call's status race, and either comes first about as often."""
    for _ in range(12):
        arrived = asyncio.Event()

        async def never_reads(requests, context, arrived=arrived):
            arrived.set()
            await asyncio.Future()

        methods = {"call": grpc.stream_stream_rpc_method_handler(never_reads)}
        server = grpc.aio.server(handlers=[grpc.method_handlers_generic_handler("deaf", methods)])
        port = server.add_insecure_port("127.0.0.1:0")
        await server.start()
        async with grpc.aio.insecure_channel(f"127.0.0.1:{port}") as channel:
            call = channel.stream_stream("/deaf/call")(itertools.repeat(bytes(1 << 20)))
            await arrived.wait()
            await asyncio.sleep(0.05)  # for the window to fill
            await server.stop(0)
            with pytest.raises(Unavailable), _failures.translated():
                await call.read()
