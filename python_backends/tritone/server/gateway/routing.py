"""Which of Triton's models a request's `model` stands for. The operator's file can change at any time."""

import sys
import time
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from tritone import families
from tritone.core.errors import InvalidArgumentError, quoted
from tritone.server.gateway.settings import Settings

_CHECK_SECONDS = 0.5
_EXAMPLE = 'xtts = "blue_xtts"'


class Route(NamedTuple):
    family: str
    prefix: str


class Routing:
    def __init__(self, settings: Settings) -> None:
        self._path, self._problem = settings.models, ""
        speaking = (family.name for family in settings.families if family.speech)
        self._defaults = {name: Route(name, settings.prefix) for name in speaking}
        self._routes, self._checked = self._read(), time.monotonic()

    def routes(self, report: bool = False) -> Mapping[str, Route]:
        """By name, with every speech family that is on. While the file is faulty, the last good ones."""
        if self._path and time.monotonic() - self._checked > _CHECK_SECONDS:
            self._checked, problem = time.monotonic(), ""
            try:
                self._routes = self._read()
            except InvalidArgumentError as error:
                problem = str(error)
            if report and problem and problem != self._problem:
                print(f"tritone: the gateway keeps its models: {problem}", file=sys.stderr, flush=True)
            self._problem = problem
        return self._routes

    def _read(self) -> dict[str, Route]:
        if not self._path:
            return self._defaults
        try:
            listed = tomllib.loads(Path(self._path).read_text("utf-8-sig"))
        except OSError as error:
            raise InvalidArgumentError(f"{self._path} cannot be read: {error.strerror}") from None
        except ValueError as error:
            raise InvalidArgumentError(
                f"{self._path} is not TOML in UTF-8, with lines such as {_EXAMPLE}: {error}"
            ) from None
        if not listed:  # as it is for a moment while it is being overwritten
            raise InvalidArgumentError(f"{self._path} names no model; write lines such as {_EXAMPLE}")
        return self._defaults | {name: self._route(name, model) for name, model in listed.items()}

    def _route(self, name: str, model: object) -> Route:
        where = f"in {self._path}, {quoted(name)}"
        if not isinstance(model, str):
            raise InvalidArgumentError(f"{where} needs a text, as in {_EXAMPLE}; quote a name that has a dot")
        able = [family.name for family in families.speaking() if name in family.entry_models]
        able = [family for family in able or self._defaults if family in self._defaults]
        if not able:
            raise InvalidArgumentError(f"{where} is a family that is off: add it to --families")
        if not (family := max(filter(model.endswith, able), key=len, default="")):
            raise InvalidArgumentError(
                f"{where} must be a model whose name ends in {' or '.join(able)}, not {quoted(model)}"
            )
        return Route(family, model.removesuffix(family))
