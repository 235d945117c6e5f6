"""xtts_text: normalise, split, tokenise."""

import asyncio
from functools import partial

from tritone.backends.instance import Instance
from tritone.backends.model import ConcurrentModel, Request
from tritone.core import tensors
from tritone.core.errors import InvalidArgumentError
from tritone.core.tensors import Tensors
from tritone.families.xtts import segments
from tritone.families.xtts.stages import open_checkpoint
from tritone.serving.abandonment import OpenCalls
from tritone.serving.text_work import in_turns
from tritone.text.types import Segment


class TextModel(ConcurrentModel):
    def load(self, instance: Instance) -> None:
        self._tokenizer = open_checkpoint(instance).tokenizer
        self._longest = instance.number("max_characters", 1_000_000)
        self._calls = OpenCalls()

    async def answer(self, request: Request) -> Tensors:
        if tensors.flag(request.inputs, "describe"):
            return {"languages": tensors.of_strings(self._tokenizer.languages)}
        return await self._calls.answer(request.parameters, partial(self._outputs, request))

    async def _outputs(self, request: Request) -> Tensors:
        found = segments.read_short(request.inputs, self._tokenizer, self._longest)
        if found is None:
            found = await in_turns(segments.in_steps(request.inputs, self._tokenizer, self._longest))
        _check_styles(found, request)
        return segments.pack(found) if len(found) < 100 else await asyncio.to_thread(segments.pack, found)


def _check_styles(found: list[Segment], request: Request) -> None:
    """A caller that does not ask for the voices or the rates, such as the ensemble, would ignore them."""
    used = {
        ("voices", "<voice>"): any(segment.voice for segment in found),
        ("rates", "<prosody rate>"): any(segment.rate != 1 for segment in found),
    }
    for output, tag in used:
        if used[output, tag] and output not in request.wanted:
            raise InvalidArgumentError(
                f"text has {tag}, which needs the output `{output}` in xtts_text's config.pbtxt. "
                "The ensemble has one voice and one speed for a text; use xtts, xtts_stream or xtts_live"
            )
