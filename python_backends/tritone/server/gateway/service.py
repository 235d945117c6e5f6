"""What the routes share."""

import mmap
import secrets
from typing import Annotated

from fastapi import Depends
from starlette.requests import HTTPConnection

from tritone import families
from tritone.families.base import Family, Speech
from tritone.server.gateway import pool
from tritone.server.gateway.client import GatewayClient
from tritone.server.gateway.metrics import GatewayMetrics
from tritone.server.gateway.routing import Route, Routing
from tritone.server.gateway.settings import Settings
from tritone.server.gateway.target import Target
from tritone_client import NotFound

_VERSION_BYTES = 8


class Service:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.speaking = {family.name: family.speech for family in settings.families if family.speech}
        key_names = [key.name for key in settings.keys.values()] or [""]
        self.metrics = GatewayMetrics(pool.slots(settings.workers), key_names)
        self.stopping = False
        self.speaking_sockets = 0
        self.detects_english = False  # whether the detector is loaded
        self._store_version = mmap.mmap(-1, _VERSION_BYTES)  # the workers, which are forks, all share it
        self.routing = Routing(settings)
        self._clients: dict[str, GatewayClient] = {}
        self._targets: dict[Route, Target] = {}

    def client_for(self, prefix: str) -> GatewayClient:
        """Made in the worker, since a gRPC channel does not survive a fork."""
        if prefix not in self._clients:
            self._clients[prefix] = GatewayClient(self.settings.url, prefix=prefix)
        return self._clients[prefix]

    async def aclose(self) -> None:
        for client in self._clients.values():
            await client.close()

    def served(self) -> list[tuple[Family, str]]:
        """Each family that is on, with each prefix under which it is called now."""
        called = dict.fromkeys(self.routing.routes().values())
        others = [(family, self.settings.prefix) for family in self.settings.families if not family.speech]
        return [(families.installed()[route.family], route.prefix) for route in called] + others

    def require(self, family: str, what: str) -> Speech:
        if family not in self.speaking:
            listed = ",".join([*(each.name for each in self.settings.families), family])
            raise NotFound(f"{what} is off: to turn it on, start the server with --families {listed}")
        return self.speaking[family]

    def family_with(self, ability: str, what: str) -> str:
        """The first family that is on and has this field of `Speech`."""
        able = [family.name for family in families.speaking() if getattr(family.speech, ability)]
        self.require(name := next((name for name in able if name in self.speaking), able[0]), what)
        return name

    def target(self, model: object = None) -> Target:
        """Clients must send some model, so a name that is not known means a family with aliases."""
        routes = self.routing.routes()
        route = routes[model if isinstance(model, str) and model in routes else self._family(model)]
        if route not in self._targets:
            client, speech = self.client_for(route.prefix), self.speaking[route.family]
            self._targets[route] = Target(client, route.family, speech, lambda: self._store_version[:])
        return self._targets[route]

    def target_with(self, ability: str, what: str, model: object) -> Target:
        """`model`'s target if it has this field of `Speech`, or else that of the first family that has."""
        route = self.routing.routes().get(model) if isinstance(model, str) else None
        able = route and getattr(self.speaking[route.family], ability)
        return self.target(model if able else self.family_with(ability, what))

    def store(self, model: object) -> Target:
        """For the routes for voices, and those of other servers."""
        return self.target_with("voice_store", "the voice store", model)

    def store_changed(self) -> None:
        """Outdates every worker's listings."""
        self._store_version[:] = secrets.token_bytes(_VERSION_BYTES)

    def _family(self, model: object) -> str:
        if model is None:
            return next(iter(self.speaking))
        for family in families.speaking():
            if model in family.entry_models:
                self.require(family.name, f"the model {family.name}")
                return family.name
        what = f"a model that is not a family's name means {families.default().title}, which"
        return self.family_with("aliases", what)


async def _service(connection: HTTPConnection) -> Service:
    return connection.app.state.service


async def _store(connection: HTTPConnection) -> Target:
    return connection.app.state.service.store(connection.query_params.get("model"))


async def _latents(connection: HTTPConnection) -> Target:
    what = f"this route carries {families.titles_with('coqui_latents')}'s latents, and that family"
    return connection.app.state.service.target_with(
        "coqui_latents", what, connection.query_params.get("model")
    )


ServiceDep = Annotated[Service, Depends(_service)]
StoreDep = Annotated[Target, Depends(_store)]
LatentsDep = Annotated[Target, Depends(_latents)]
