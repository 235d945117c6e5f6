"""The voices that have a name: those that come with the checkpoint, and those in the store."""

from collections.abc import Awaitable, Callable

from tritone.core.errors import InvalidArgumentError
from tritone.core.tensors import Tensors
from tritone.families.xtts.checkpoint import Checkpoint
from tritone.families.xtts.checkpoint.builtin_voices import builtin_voices
from tritone.families.xtts.checkpoint.fingerprint import fingerprint
from tritone.families.xtts.voice import INPUTS, Voice
from tritone.voices import names
from tritone.voices.catalogue import StoredVoices
from tritone.voices.inputs import inputs_of
from tritone.voices.record import Source
from tritone.voices.store import Store


class Catalogue(StoredVoices):
    def __init__(self, checkpoint: Checkpoint, store: Store) -> None:
        self.builtin = {
            names.canonical(name): voice for name, voice in builtin_voices(checkpoint.files).items()
        }
        super().__init__(store, fingerprint(checkpoint.weights()), self.builtin)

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

        async def cloned(source: Source) -> Tensors:
            return (await clone(inputs_of(source, INPUTS)))._asdict()

        arrays = await self.arrays(name, cloned)
        return Voice(*(arrays[field] for field in Voice._fields))
