"""How an entry model gets a text's segments: by itself, or from `xtts_text`."""

import asyncio
import contextlib
import random
import re
import secrets

from tritone.core import tensors
from tritone.core.errors import TritoneError
from tritone.core.tensors import Tensors
from tritone.families.xtts import segments
from tritone.families.xtts.checkpoint.tokenizer import Tokenizer
from tritone.serving.stage import Call
from tritone.text.types import Segment

# Triton cannot cancel a call between models. So a long text's call has a name, which another call can cancel.
JOB, CANCEL = "job", "cancel"  # request parameters
LONG_CALLS = 4

_LONG_TEXT = 4000  # bytes
_CANCEL_SECONDS = 0.1  # at most; tries that kept in step could each reach the wrong instance for ever
# The `xtts_text` of an older model repository lacks the outputs for these, so they are asked for only then.
_STYLED = re.compile(rb"(?i)<(?:voice|prosody)\s")


class Splitter:
    def __init__(self, tokenizer: Tokenizer, stage: Call, long_stage: Call, max_tokens: int) -> None:
        """Both call `xtts_text`. They are separate so that short texts never wait for long ones."""
        self._tokenizer, self._stage, self._long_stage = tokenizer, stage, long_stage
        self._max_tokens = max_tokens
        self._long_calls = asyncio.Semaphore(LONG_CALLS)
        self._cancellations: set[asyncio.Task[None]] = set()

    async def split(self, inputs: Tensors) -> list[Segment]:
        """A short English text is quicker to split here than to send. Others load large libraries."""
        given = tensors.pick(inputs, segments.INPUTS)
        text = given["text"][0]
        english = ("language" not in given or given["language"][0] == b"en") and b"xml:lang" not in text
        if english and (found := segments.read_short(given, self._tokenizer)):
            return found
        wanted = segments.OUTPUTS + segments.STYLES * bool(_STYLED.search(text))
        call = self._stage if len(text) <= _LONG_TEXT else self._call_long
        return segments.unpack(await call(given, wanted), self._max_tokens)

    async def _call_long(self, inputs: Tensors, outputs: tuple[str, ...]) -> Tensors:
        await self._long_calls.acquire()
        name = secrets.token_hex(8)
        call = asyncio.ensure_future(self._long_stage(inputs, outputs, {JOB: name}))
        call.add_done_callback(lambda _: self._long_calls.release())
        try:
            return await asyncio.shield(call)
        except asyncio.CancelledError:
            self._cancellations.add(task := asyncio.create_task(self._cancel(name, call)))
            task.add_done_callback(self._cancellations.discard)
            raise

    async def _cancel(self, name: str, call: asyncio.Future[Tensors]) -> None:
        """Triton chooses the instance that gets a call, so this tries until it reaches the right one."""
        while not call.done():
            with contextlib.suppress(TritoneError):
                await self._stage({"text": tensors.of_strings([""])}, ["pauses"], {CANCEL: name})
            await asyncio.wait([call], timeout=random.uniform(0, _CANCEL_SECONDS))
        await asyncio.gather(call, return_exceptions=True)
