"""Loads one model again after its process has failed, so that the others keep their requests.

Triton never ends a request that a dead process held. Tritone's entry models give up on theirs when told, but
any other caller would wait for ever. So a model with such callers needs a restart of the whole server.
"""

import shutil
import tempfile
import time
from collections.abc import Callable, Collection
from pathlib import Path

from tritone.core import liveness
from tritone.server.address import Address

# Each leaves a few of Triton's threads waiting, of the 32 that an entry model's instance has.
MOST_RELOADS = 3
_DIRECT_SECONDS = 60  # a model that was called directly this recently may be again before it is unloaded
_UNLOAD_SECONDS, _LOAD_SECONDS = 10, 600


class Reloader:
    """For one run of a tritonserver that polls `repository`, which is the launcher's to change."""

    def __init__(self, repository: Path, address: Address, monitor: liveness.LivenessMonitor) -> None:
        self._repository, self._address, self._monitor = repository, address, monitor
        self.reloads = 0

    def model_for(self, failed: Collection[str]) -> str | None:
        """The model of these instances, if loading it again is enough."""
        readings = self._monitor.readings()
        models = {readings[name].model for name in failed if name in readings}
        if len(models) != 1 or self.reloads >= MOST_RELOADS:
            return None
        [model], recent = models, time.monotonic() - _DIRECT_SECONDS
        own = [each for each in readings.values() if each.model == model]
        direct = any(each.open_direct or each.last_direct > max(recent, 0) for each in own)
        return model if not direct and (self._repository / model).is_dir() else None

    def reload(self, model: str, wait: Callable[[Callable[[], bool], float], bool]) -> bool:
        """Whether it came back. `wait` waits for a condition, for at most some seconds."""
        self.reloads += 1
        for name, reading in self._monitor.readings().items():
            if reading.model == model:  # Triton cannot unload the healthy ones, which would keep their memory
                self._monitor.kill(name)
        with tempfile.TemporaryDirectory(prefix="tritone-reload-") as scratch:
            aside = shutil.move(self._repository / model, scratch)
            unloaded = wait(lambda: not self._address.ready(model), _UNLOAD_SECONDS)
            shutil.move(aside, self._repository)
        self._monitor.count(liveness.losses_of(model))
        return unloaded and wait(lambda: self._address.ready(model), _LOAD_SECONDS)
