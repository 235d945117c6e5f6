"""The voices that have a name: those that come with the checkpoint, and those in the store."""

import asyncio
import sys
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor

from tritone.core.errors import InvalidArgumentError, NotFoundError, UnavailableError, quoted
from tritone.core.tensors import Tensors
from tritone.families.xtts.checkpoint import Checkpoint
from tritone.families.xtts.checkpoint.builtin_voices import builtin_voices
from tritone.families.xtts.checkpoint.fingerprint import fingerprint
from tritone.families.xtts.voice import Voice, inputs_of
from tritone.voices import names
from tritone.voices.record import Record
from tritone.voices.store import Store

_NAMES_SHOWN = 8


class Catalogue:
    def __init__(self, checkpoint: Checkpoint, store: Store) -> None:
        self._store, self._writer = store, ThreadPoolExecutor(1)
        self.fingerprint = fingerprint(checkpoint.weights())
        self.builtin = {
            names.canonical(name): voice for name, voice in builtin_voices(checkpoint.files).items()
        }

    async def find(self, name: str, clone: Callable[[Tensors], Awaitable[Voice]]) -> Voice:
        """No name means the checkpoint's first voice. `clone` makes one that is new to this checkpoint."""
        if not name:
            if not self.builtin:
                raise InvalidArgumentError(
                    "this checkpoint has no built-in voice: send voice or reference_audio"
                )
            return next(iter(self.builtin.values()))
        if voice := self.builtin.get(names.canonical(name)):
            return voice
        stored = self._stored(name)
        if stored.arrays_for(self.fingerprint) is None:
            stored = await asyncio.to_thread(self._stored, name, recordings=True)
        if (arrays := stored.arrays_for(self.fingerprint)) is not None:
            return Voice(*(arrays[field] for field in Voice._fields))
        assert stored.source
        voice = await clone(inputs_of(stored.source))
        self._writer.submit(self._keep, stored, voice)
        return voice

    def close(self) -> None:
        self._writer.shutdown(cancel_futures=True)

    def _stored(self, name: str, recordings: bool = False) -> Record:
        if (stored := self._store.get(name, recordings)) is None:
            known = list(self.builtin)
            shown = ", ".join(map(quoted, known[:_NAMES_SHOWN])) + ", ..." * (len(known) > _NAMES_SHOWN)
            raise NotFoundError(
                f"voice {quoted(name)} does not exist; this model has {shown or 'none'} built in, "
                "and `tritone voices list` shows the stored ones"
            )
        if not stored.suits(self.fingerprint):
            raise InvalidArgumentError(
                f"voice {quoted(name)} was made for checkpoint {stored.checkpoint}, but this is "
                f"{self.fingerprint}, and its recordings were not kept; add it again from them"
            )
        return stored

    def _keep(self, stored: Record, voice: Voice) -> None:
        """No speech waits for this or fails by it: a store can be slow, or read-only."""
        try:
            self._store.add_computed(stored, self.fingerprint, voice._asdict())
        except UnavailableError as error:
            print(f"A voice will be computed again after a restart: {error}", file=sys.stderr, flush=True)
