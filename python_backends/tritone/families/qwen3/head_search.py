"""The search for heads that follow the text: the talker speaks, and the engine reports every head."""

import asyncio
from collections.abc import Awaitable, Callable

import numpy as np

from tritone.core import tensors
from tritone.core.tensors import Tensors
from tritone.engine.types import Progress
from tritone.families.qwen3.checkpoint import Checkpoint
from tritone.nn.decoder import Head
from tritone.serving import head_choice
from tritone.serving.shared_cache import SharedCache

TRIAL_HEADS = "trial_heads"  # an input for the talker's `jobs`; Triton lets no caller send it
_TRIAL_FRAMES = 100  # twice what a trial sentence takes


class HeadSearch:
    def __init__(
        self,
        checkpoint: Checkpoint,
        every: list[Head],
        generate: Callable[[Tensors], Awaitable[list[Progress]]],
    ) -> None:
        texts = [np.array(checkpoint.tokenizer.encode(text), np.int32) for text in head_choice.SENTENCES]
        self._trial = {
            "text_tokens": np.concatenate(texts),
            "text_lengths": tensors.lengths_of(texts),
            "max_tokens": np.array([_TRIAL_FRAMES], np.int32),
            "seed": np.array([0], np.int64),
        }
        self._every, self._generate, self._found = every, generate, SharedCache[list[Head]](2)

    async def heads(self, whole_text: bool) -> list[Head]:
        """For one of the two layouts of a prompt. Each is searched once."""
        return await self._found.get(whole_text, lambda: self._search(whole_text))

    async def _search(self, whole_text: bool) -> list[Head]:
        # With one text token to each frame, a head that looks a fixed distance back seems to follow the
        # text. So only those that also follow a whole text are tried.
        if not (tried := self._every if whole_text else await self.heads(whole_text=True)):
            return []
        layout = {"non_streaming_mode": np.array([whole_text]), TRIAL_HEADS: np.array(tried, np.int32)}
        attentions = [
            each.attention.reshape(len(each.tokens), len(tried), -1).swapaxes(0, 1)
            for each in await self._generate(self._trial | layout)
            if each.attention is not None
        ]
        return await asyncio.to_thread(head_choice.choose, tried, attentions)
