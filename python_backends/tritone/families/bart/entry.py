"""bart and bart_stream: a text in, and its summary out."""

from tritone.backends.entry import EntryModel
from tritone.backends.instance import Instance
from tritone.backends.model import Request
from tritone.core.tensors import Tensors
from tritone.families.bart.checkpoint import Checkpoint
from tritone.families.bart.summary import Summarizer


class SummaryModel(EntryModel):
    STEM = "bart"

    def load(self, instance: Instance) -> None:
        super().load(instance)
        checkpoint = Checkpoint(instance.checkpoint("bart_model"))
        self._summarizer = Summarizer(checkpoint, self.engine("bart_generator"), self.max_characters)


class WholeModel(SummaryModel):
    async def answer(self, request: Request) -> Tensors:
        with self.admission, await self._summarizer.prepare(request.inputs, live=False) as summary:
            return summary.outputs("".join([await summary.read() for _ in range(summary.parts)]))


class StreamModel(SummaryModel):
    async def answer(self, request: Request) -> Tensors:
        with self.admission, await self._summarizer.prepare(request.inputs, live=True) as summary:
            while True:
                piece = summary.outputs(await summary.read())
                if summary.finished:
                    return piece
                request.send(piece)
