"""The socket between the pool and a worker. Connections go one way, and a byte for each that ends returns."""

import contextlib
import socket


class PoolEnd:
    def __init__(self, end: socket.socket) -> None:
        self._socket = end
        self.open, self.connections = True, 0

    def send(self, connection: socket.socket) -> bool:
        """False if the worker is too far behind, or takes no more."""
        try:
            socket.send_fds(self._socket, [b"c"], [connection.fileno()])
        except OSError:
            return False
        self.connections += 1
        return True

    def read_reports(self) -> None:
        with contextlib.suppress(BlockingIOError):
            with contextlib.suppress(ConnectionError):
                while self.open and (ended := self._socket.recv(4096)):
                    self.connections -= len(ended)
            self.close()

    def close(self) -> None:
        self.open = False
        self._socket.close()


class WorkerEnd:
    def __init__(self, end: socket.socket, slot: int) -> None:
        self._socket, self.slot = end, slot  # no two workers have one slot at a time
        self.open, self._counted = True, 0

    def fileno(self) -> int:
        return self._socket.fileno()

    def receive(self) -> list[socket.socket]:
        """The connections that have come."""
        connections = []
        with contextlib.suppress(BlockingIOError):
            with contextlib.suppress(ConnectionError):
                while (message := socket.recv_fds(self._socket, 1, 1))[0]:
                    self._counted += 1
                    connections += [socket.socket(fileno=number) for number in message[1]]
            self.open = False
        return connections

    def report(self, connections: int) -> None:
        """Say how many are still open."""
        if self._counted > connections:
            with contextlib.suppress(OSError):
                self._counted -= self._socket.send(bytes(self._counted - connections))

    def close(self) -> None:
        self.open = False
        self._socket.close()

    def refuse_more(self) -> None:
        """The pool turns to other workers. What it has sent can still be received."""
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RD)


def pair(slot: int) -> tuple[PoolEnd, WorkerEnd]:
    ends = socket.socketpair()
    for end in ends:
        end.setblocking(False)
    return PoolEnd(ends[0]), WorkerEnd(ends[1], slot)
