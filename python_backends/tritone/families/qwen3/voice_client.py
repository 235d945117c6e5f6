"""An entry model's client for qwen3_conditioning. A voice that it has seen costs no call."""

from functools import partial

from tritone.core import tensors
from tritone.core.tensors import Tensors
from tritone.families.qwen3 import voice
from tritone.families.qwen3.voice import Voice
from tritone.serving.shared_cache import SharedCache
from tritone.serving.stage import Call
from tritone.voices.inputs import DEFAULT_VOICE, cache_key, references
from tritone.voices.store import Store

_CACHED_VOICES = 256


class VoiceClient:
    def __init__(self, conditioning: Call, cloning: Call) -> None:
        """`cloning` takes the recordings, which keeps `conditioning` free for quick calls."""
        self._conditioning, self._cloning = conditioning, cloning
        self._store, self._voices = Store(), SharedCache[Voice](_CACHED_VOICES)

    async def find(self, inputs: Tensors) -> Voice:
        if "reference_audio" in inputs:
            references(inputs)  # too much is refused before it is hashed and sent on
        name = tensors.string(inputs, "voice")
        key = cache_key(inputs, voice.INPUTS), name and self._store.stamp(name)  # any server may change it
        return await self._voices.get(key, partial(self._ask, tensors.pick(inputs, voice.INPUTS)))

    async def _ask(self, inputs: Tensors) -> Voice:
        call = self._cloning if "reference_audio" in inputs else self._conditioning
        return Voice.of(await call(DEFAULT_VOICE | inputs, Voice._fields))
