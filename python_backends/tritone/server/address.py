"""Where a tritonserver listens."""

import contextlib
import http.client
import socket
import weakref
from dataclasses import dataclass
from typing import Self

from tritone.core.errors import UnavailableError


@dataclass(frozen=True)
class Address:
    host: str
    http: int
    grpc: int
    metrics: int

    @classmethod
    def private(cls) -> Self:
        """Free ports on the loopback interface, which are kept for as long as the address lives.

        Linux hands out no port that is bound, but lets a server that names it listen there.
        """
        holders = [socket.socket() for _ in range(3)]
        for holder in holders:
            holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            holder.bind(("127.0.0.1", 0))
        address = cls("127.0.0.1", *(holder.getsockname()[1] for holder in holders))
        for holder in holders:
            weakref.finalize(address, holder.close)
        return address

    @property
    def local_host(self) -> str:
        """Where this machine reaches the server, which may listen on every interface."""
        return {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host)

    @property
    def grpc_url(self) -> str:
        return f"{self.host}:{self.grpc}"

    def check_free(self) -> None:
        """Triton opens its ports last, after a minute of loading."""
        family = socket.AF_INET6 if ":" in self.host else socket.AF_INET
        for port in (self.http, self.grpc, self.metrics):
            try:
                socket.create_server((self.host, port), family=family).close()
            except (OSError, OverflowError) as error:
                raise UnavailableError(f"cannot listen on port {port} of {self.host}: {error}") from None

    def ready(self, model: str = "") -> bool:
        """Whether the server says that it is ready, or that this model is."""
        with contextlib.closing(
            http.client.HTTPConnection(self.local_host, self.http, timeout=5)
        ) as connection:
            try:
                connection.request("GET", f"/v2/models/{model}/ready" if model else "/v2/health/ready")
                return connection.getresponse().status == http.HTTPStatus.OK
            except (OSError, http.client.HTTPException):
                return False
