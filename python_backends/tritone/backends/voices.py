"""`<family>_voices`: add, list and remove stored voices. `<family>_conditioning` makes their tensors."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import ClassVar, NamedTuple

import numpy as np

from tritone.audio.excerpts import excerpts
from tritone.audio.reference import seconds_read
from tritone.backends.entry import EntryModel
from tritone.backends.instance import Instance
from tritone.backends.model import Request
from tritone.core import tensors
from tritone.core.errors import InvalidArgumentError, quoted
from tritone.core.tensors import Tensors
from tritone.serving.admission import Admission
from tritone.voices import MAX_REFERENCE_BYTES, names
from tritone.voices.inputs import DEFAULT_VOICE, inputs_of, references
from tritone.voices.record import Record, Source
from tritone.voices.store import Store


class _Checkpoint(NamedTuple):
    checkpoint: str  # its fingerprint
    builtin: list[str]
    max_ref_len: int
    clones: bool


class VoiceStoreModel(EntryModel):
    INPUTS: ClassVar[tuple[str, ...]]  # all that describe a voice
    OPTIONS: ClassVar[tuple[str, ...]]  # those of them that are kept with the recordings
    TENSORS: ClassVar[tuple[str, ...]]  # what conditioning makes of a voice
    PRECOMPUTED: ClassVar[str]  # how a message names those, as inputs
    MAX_SECONDS: ClassVar[int]  # of one recording

    def load(self, instance: Instance) -> None:
        super().load(instance)
        self._store, self._decoder = Store(), ThreadPoolExecutor(2)
        self._conditioning = self.stage(f"{self.STEM}_conditioning", 2)
        self._cloning = self.slow_stage(f"{self.STEM}_conditioning", 8, DEFAULT_VOICE)

    def close(self) -> None:
        self._decoder.shutdown(cancel_futures=True)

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
        described = await self._describe()
        if name in described.builtin:
            raise InvalidArgumentError(f"voice {quoted(name)} is built in; use another name")
        if not tensors.string(inputs, "voice") and inputs.keys().isdisjoint(
            ("reference_audio", *self.TENSORS)
        ):
            raise InvalidArgumentError(f"add needs reference_audio, voice, or {self.PRECOMPUTED}")
        arrays, source = await self._voice(inputs, described)
        added = Record(name, described.checkpoint, arrays, source)
        await asyncio.to_thread(self._store.add, added, tensors.flag(inputs, "replace"))
        return _rows([(name, "stored", described.checkpoint)])

    async def _voice(self, inputs: Tensors, described: _Checkpoint) -> tuple[Tensors, Source | None]:
        """This checkpoint's tensors, and the recordings that are kept with them."""
        given, original = tensors.pick(inputs, self.INPUTS), tensors.string(inputs, "voice")
        if not (arrays := await self._cloning(given, self.TENSORS)):
            raise InvalidArgumentError(f"voice {quoted(original)} is a preset, which cannot be copied")
        if not tensors.flag(inputs, "keep_audio", True):
            return arrays, None
        if "reference_audio" in inputs:
            decoded = self._decoder.submit(self._source, given, described.max_ref_len)
            return arrays, await asyncio.wrap_future(decoded)
        if original and names.canonical(original) not in described.builtin:
            # One reading gives a copy's tensors and its recordings, since the original can be replaced.
            stored = await asyncio.to_thread(self._store.get, original, recordings=True)
            if stored and stored.source:
                own = stored.arrays_for(described.checkpoint)
                again = inputs_of(stored.source, self.INPUTS)
                return own or await self._cloning(again, self.TENSORS), stored.source
        return arrays, None

    def _source(self, inputs: Tensors, default_max_ref_len: int) -> Source:
        """What the store keeps of a request that was cloned."""
        options = {name: inputs[name].item() for name in self.OPTIONS if name in inputs}
        seconds = seconds_read(
            options.get("max_ref_len", default_max_ref_len), options.get("trim_silence", False)
        )
        recordings = excerpts(references(inputs), seconds, MAX_REFERENCE_BYTES)
        return Source(recordings, options, tensors.string(inputs, "reference_text"))

    async def _list(self, inputs: Tensors) -> Tensors:
        checkpoint, builtin, _, clones = await self._describe()
        stored = []
        for found in await asyncio.to_thread(lambda: list(self._store.scan())):
            if isinstance(found, Path):
                stored.append((ascii(found.name)[1:-1], "unreadable", ""))
            elif clones and found.suits(checkpoint):
                stored.append((found.name, "stored", checkpoint))
            else:
                stored.append((found.name, "other-checkpoint", found.checkpoint))
        return _rows([(name, "built-in", checkpoint) for name in builtin] + sorted(stored))

    async def _remove(self, inputs: Tensors) -> Tensors:
        name = names.checked(tensors.string(inputs, "name"))
        if self._store.stamp(name) is None and name in (await self._describe()).builtin:
            raise InvalidArgumentError(f"voice {quoted(name)} is built in, so it cannot be removed")
        await asyncio.to_thread(self._store.remove, name)
        return _rows([])

    async def _describe(self) -> _Checkpoint:
        """Not cached: the conditioning model can be reloaded with another checkpoint."""
        # Naming no output asks for all. An older config.pbtxt lacks default_max_ref_len.
        outputs = await self._conditioning({"describe": np.array([True])}, ())
        return _Checkpoint(
            tensors.string(outputs, "checkpoint"),
            tensors.strings(outputs, "builtin_voices"),
            tensors.integer(outputs, "default_max_ref_len", self.MAX_SECONDS, 1, self.MAX_SECONDS),
            tensors.flag(outputs, "clones", True),
        )


def _rows(rows: list[tuple[str, str, str]]) -> Tensors:
    columns = enumerate(("names", "kinds", "checkpoints"))
    return {name: tensors.of_strings(row[number] for row in rows) for number, name in columns}
