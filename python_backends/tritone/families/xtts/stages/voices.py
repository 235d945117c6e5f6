"""xtts_voices: add, list and remove stored voices."""

import asyncio
from pathlib import Path

import numpy as np

from tritone.backends.entry import EntryModel
from tritone.backends.instance import Instance
from tritone.backends.model import Request
from tritone.core import tensors
from tritone.core.errors import InvalidArgumentError, quoted
from tritone.core.tensors import Tensors
from tritone.families.xtts import voice
from tritone.families.xtts.voice import Voice
from tritone.serving.admission import Admission
from tritone.voices import names
from tritone.voices.record import Record
from tritone.voices.store import Store


class VoicesModel(EntryModel):
    STEM = "xtts"

    def load(self, instance: Instance) -> None:
        super().load(instance)
        self._store = Store()
        self._conditioning = self.stage("xtts_conditioning", 2)
        self._cloning = self.slow_stage("xtts_conditioning", 8, voice.DEFAULT)

    def new_admission(self, instance: Instance) -> Admission:
        admission = Admission(instance.queue_size + 1, self.metrics, instance.lock)
        self.background(admission.drain_when_asked())
        return admission

    async def answer(self, request: Request) -> Tensors:
        inputs = request.inputs
        actions = {"add": self._add, "list": self._list, "remove": self._remove}
        if (action := tensors.string(inputs, "action")) not in actions:
            raise InvalidArgumentError(f"action must be add, list or remove, not {quoted(action)}")
        with self.admission:
            return await actions[action](inputs)

    async def _add(self, inputs: Tensors) -> Tensors:
        name = names.checked(tensors.string(inputs, "name"))
        checkpoint, builtin = await self._describe()
        if name in builtin:
            raise InvalidArgumentError(f"voice {quoted(name)} is built in; use another name")
        if not tensors.string(inputs, "voice") and inputs.keys().isdisjoint(
            ("reference_audio", *Voice._fields)
        ):
            raise InvalidArgumentError(
                "add needs reference_audio, voice, or gpt_cond_latent with speaker_embedding"
            )
        arrays = await self._cloning(tensors.pick(inputs, voice.INPUTS), Voice._fields)
        await asyncio.to_thread(
            self._store.add, Record(name, checkpoint, arrays), tensors.flag(inputs, "replace")
        )
        return _rows([(name, "stored", checkpoint)])

    async def _list(self, inputs: Tensors) -> Tensors:
        checkpoint, builtin = await self._describe()
        stored = []
        for found in await asyncio.to_thread(lambda: list(self._store.scan())):
            if isinstance(found, Path):
                stored.append((ascii(found.name)[1:-1], "unreadable", ""))
            else:
                kind = "stored" if found.checkpoint == checkpoint else "other-checkpoint"
                stored.append((found.name, kind, found.checkpoint))
        return _rows([(name, "built-in", checkpoint) for name in builtin] + sorted(stored))

    async def _remove(self, inputs: Tensors) -> Tensors:
        name = names.checked(tensors.string(inputs, "name"))
        if self._store.stamp(name) is None and name in (await self._describe())[1]:
            raise InvalidArgumentError(f"voice {quoted(name)} is built in, so it cannot be removed")
        await asyncio.to_thread(self._store.remove, name)
        return _rows([])

    async def _describe(self) -> tuple[str, list[str]]:
        """The fingerprint and built-in voices. Not cached: xtts_conditioning can be reloaded with others."""
        outputs = await self._conditioning({"describe": np.array([True])}, ("checkpoint", "builtin_voices"))
        return tensors.string(outputs, "checkpoint"), tensors.strings(outputs, "builtin_voices")


def _rows(rows: list[tuple[str, str, str]]) -> Tensors:
    columns = enumerate(("names", "kinds", "checkpoints"))
    return {name: tensors.of_strings(row[number] for row in rows) for number, name in columns}
