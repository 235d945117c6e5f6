"""One generation's rows, sorted into text and audio codes as they come."""

import time

import numpy as np

from tritone.core.tensors import Array
from tritone.families.mimo.checkpoint import Checkpoint
from tritone.serving.engine_rpc.generation import Generation


class Reply:
    def __init__(
        self, checkpoint: Checkpoint, generation: Generation, prompt: Array, keep_text: bool
    ) -> None:
        self.generation = generation
        self.finished = False  # every row is read
        self._tokenizer, self._channels = checkpoint.tokenizer, checkpoint.config.channels
        self._start = self._tokenizer.special("<|sostm|>")
        self._thinking, self._keep_text = prompt[-1, 0] != self._start, keep_text
        self.position_seconds = 0.0  # the pace at which rows have come
        self._read = 0
        self._first: tuple[float, int] | None = None  # when the first rows were seen, and how many
        self._groups = prompt[:0, 1:].copy()
        self._detokenizer, self._text = self._tokenizer.detokenizer(), ""
        self._space: str | None = None  # white space held back until more text follows; None before any text

    @property
    def groups(self) -> int:
        """How many groups are ready. Any that come before <|sostm|> are speech only if it never comes."""
        return 0 if self._thinking and not self.finished else len(self._groups)

    async def read(self, rows: int | None = None) -> None:
        """Wait for at least `rows` more, or else for the end."""
        generation = self.generation
        while True:
            await generation.changed()
            self._first = self._first or (time.monotonic(), generation.tokens)
            if generation.finished or (rows is not None and generation.tokens - self._read >= rows):
                break
        if later := generation.tokens - self._first[1]:
            self.position_seconds = (time.monotonic() - self._first[0]) / later
        new = generation.ids()[self._read :]
        self._read, self.finished = generation.tokens, generation.finished
        if self._keep_text:
            self._text += self._detokenizer.feed(new[:, 0].tolist(), self.finished)
        if self._thinking and len(starts := np.flatnonzero(new[:, 0] == self._start)):
            new, self._groups, self._thinking = new[starts[0] :], self._groups[:0], False
        self._groups = np.concatenate([self._groups, new[new[:, 0] == self._tokenizer.empty, 1:]])

    def take_codes(self, groups: int) -> Array:
        """The next groups' codes, as [frames, channels]."""
        taken, self._groups = self._groups[:groups], self._groups[groups:]
        return taken.reshape(-1, self._channels)

    def take_text(self) -> str:
        """Pieces hold whole characters, and join to the whole text without the space around it."""
        text, self._text = self._text, ""
        text = text.lstrip() if self._space is None else self._space + text
        piece = text.rstrip()
        if text:
            self._space = text[len(piece) :]
        return piece
