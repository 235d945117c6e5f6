"""`/health`: whether every family can answer.

Before 26.03, Triton calls a model ready for as long as it is loaded. So each family's entry model is asked
too, since it sees the pulses of the stages.
"""

import asyncio

from tritone.families.base import Family
from tritone.server.gateway.client import GatewayClient
from tritone.server.gateway.service import Service
from tritone_client import TritoneError, Unavailable

_SECONDS = 4  # probes usually wait for 5


class Health:
    """The route needs no key, so callers who come together share one check."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._running: asyncio.Task[None] | None = None

    async def answer(self) -> dict[str, str]:
        if self._running is None or self._running.done():
            self._running = asyncio.create_task(self._check_all())
            self._running.add_done_callback(lambda task: task.cancelled() or task.exception())  # if all leave
        await asyncio.shield(self._running)
        return {"status": "ready"}

    async def _check_all(self) -> None:
        for family, prefix in self._service.served():
            await _check(self._service.client_for(prefix), prefix, family)


async def _check(client: GatewayClient, prefix: str, family: Family) -> None:
    """Raises `Unavailable`, with the cause."""
    entry = f"{family.name}_stream"
    try:
        async with asyncio.timeout(_SECONDS):
            answers = await asyncio.gather(*map(client.ready, family.models))
            loaded = [model for model, ready in zip(family.models, answers, strict=True) if ready]
            for model in (entry, family.engine.model, *(family.speech.stages if family.speech else ())):
                if model not in loaded:
                    raise Unavailable(f"Triton cannot be reached, or its model {prefix}{model} is not ready")
            await client.check_health(entry, loaded)
    except TimeoutError:
        raise Unavailable(f"Triton or its model {prefix}{entry} has not answered for {_SECONDS} s") from None
    except TritoneError as error:
        raise Unavailable(str(error)) from None
