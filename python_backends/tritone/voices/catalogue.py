"""The stored voices, as one checkpoint finds them."""

import asyncio
import sys
from collections.abc import Awaitable, Callable, Iterable
from concurrent.futures import ThreadPoolExecutor

from tritone.core.errors import InvalidArgumentError, NotFoundError, UnavailableError, quoted
from tritone.core.tensors import Tensors
from tritone.voices.record import Record, Source
from tritone.voices.store import Store

_NAMES_SHOWN = 8


class StoredVoices:
    def __init__(self, store: Store, fingerprint: str, builtin: Iterable[str] = ()) -> None:
        """An unknown name's error mentions the `builtin` ones."""
        self._store, self._writer = store, ThreadPoolExecutor(1)
        self.fingerprint, self._builtin = fingerprint, list(builtin)

    async def arrays(self, name: str, clone: Callable[[Source], Awaitable[Tensors]]) -> Tensors:
        """`clone` makes those of a voice that is new to this checkpoint."""
        stored = self._stored(name)
        if stored.arrays_for(self.fingerprint) is None:
            stored = await asyncio.to_thread(self._stored, name, recordings=True)
        if (arrays := stored.arrays_for(self.fingerprint)) is None:
            assert stored.source
            arrays = await clone(stored.source)
            self._writer.submit(self._keep, stored, arrays)
        return arrays

    def close(self) -> None:
        self._writer.shutdown(cancel_futures=True)

    def _stored(self, name: str, recordings: bool = False) -> Record:
        if (stored := self._store.get(name, recordings)) is None:
            known = self._builtin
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

    def _keep(self, stored: Record, arrays: Tensors) -> None:
        """No speech waits for this or fails by it: a store can be slow, or read-only."""
        try:
            self._store.add_computed(stored, self.fingerprint, arrays)
        except UnavailableError as error:
            print(f"A voice will be computed again after a restart: {error}", file=sys.stderr, flush=True)
