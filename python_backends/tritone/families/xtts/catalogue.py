"""The voices that have a name: those that come with the checkpoint, and those in the store."""

from tritone.core.errors import InvalidArgumentError, NotFoundError, quoted
from tritone.families.xtts.checkpoint import Checkpoint
from tritone.families.xtts.checkpoint.builtin_voices import builtin_voices
from tritone.families.xtts.checkpoint.fingerprint import fingerprint
from tritone.families.xtts.voice import Voice
from tritone.voices import names
from tritone.voices.store import Store

_NAMES_SHOWN = 8


class Catalogue:
    def __init__(self, checkpoint: Checkpoint, store: Store) -> None:
        self._store = store
        self.fingerprint = fingerprint(checkpoint.weights())
        self.builtin = {
            names.canonical(name): voice for name, voice in builtin_voices(checkpoint.files).items()
        }

    def find(self, name: str) -> Voice:
        """No name means the checkpoint's first voice."""
        if not name:
            if not self.builtin:
                raise InvalidArgumentError(
                    "this checkpoint has no built-in voice: send voice or reference_audio"
                )
            return next(iter(self.builtin.values()))
        if voice := self.builtin.get(names.canonical(name)):
            return voice
        if (stored := self._store.get(name)) is None:
            known = list(self.builtin)
            shown = ", ".join(map(quoted, known[:_NAMES_SHOWN])) + ", ..." * (len(known) > _NAMES_SHOWN)
            raise NotFoundError(
                f"voice {quoted(name)} does not exist; this model has {shown or 'none'} built in, "
                "and `tritone voices list` shows the stored ones"
            )
        if stored.checkpoint != self.fingerprint:
            raise InvalidArgumentError(
                f"voice {quoted(name)} was made for checkpoint {stored.checkpoint}, but this is "
                f"{self.fingerprint}; add it again from its recordings"
            )
        return Voice(*(stored.arrays[field] for field in Voice._fields))
