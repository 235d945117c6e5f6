"""The work of `xtts_latents` for word times: many generations' alignments, in few passes."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from tritone.core import tensors
from tritone.core.tensors import Array, Tensors
from tritone.families.xtts import alignment_heads
from tritone.families.xtts.alignment import align
from tritone.families.xtts.checkpoint import Checkpoint
from tritone.families.xtts.checkpoint.builtin_voices import builtin_voices
from tritone.families.xtts.model.latents import Generated, Head, LatentExtractor
from tritone.families.xtts.prompts import Prompts

_TRIAL_TOKENS = 160  # twice what a trial sentence takes


class Aligner:
    def __init__(
        self,
        checkpoint: Checkpoint,
        extractor: LatentExtractor,
        generate: Callable[[Tensors], Tensors],
        rows_per_pass: int,
        heads: list[Head] | None = None,
    ) -> None:
        """`generate` calls `xtts_gpt`, to choose the `heads` if they are not given."""
        self._checkpoint, self._extractor, self._generate = checkpoint, extractor, generate
        self._rows_per_pass, self._heads = rows_per_pass, heads

    def heads(self, spare_voice: Array) -> list[Head]:
        """They are chosen on first use, in a built-in voice if the checkpoint has one."""
        if self._heads is None:
            self._heads = alignment_heads.cached(self._checkpoint, lambda: self._choose(spare_voice))
        return self._heads

    def __call__(self, voices: Array, generated: Sequence[Generated], heads: list[Head]) -> list[Array]:
        """For each audio token, the index of the text token that it speaks: -1 before the first."""
        found: dict[int, Array] = {}
        for numbers in self._passes(generated):
            batch = [generated[number] for number in numbers]
            attention = self._extractor.text_attention(voices, batch, heads).mean(1).cpu().numpy()
            for number, each, path in zip(numbers, batch, align(attention), strict=True):
                found[number] = path[: len(each.tokens)].astype(np.int32) - 1  # the first is the start token
        return [found[number] for number in range(len(generated))]

    def _passes(self, generated: Sequence[Generated]) -> Iterator[list[int]]:
        """Similar lengths go together, since each pass is padded to its longest."""
        waiting = sorted(range(len(generated)), key=lambda number: -generated[number].rows)
        while waiting:
            count = max(1, self._rows_per_pass // generated[waiting[0]].rows)
            yield waiting[:count]
            del waiting[:count]

    def _choose(self, spare_voice: Array) -> list[Head]:
        checkpoint, tokenizer = self._checkpoint, self._checkpoint.tokenizer
        voices = (each.gpt_cond_latent for each in builtin_voices(checkpoint.files).values())
        language = "en" if "en" in tokenizer.languages else tokenizer.languages[0]
        texts = [tokenizer.segments(text, language)[0].tokens for text in alignment_heads.SENTENCES]
        longest = min(_TRIAL_TOKENS, checkpoint.config.max_audio_tokens)
        job = {
            "text_tokens": np.concatenate(texts),
            "text_lengths": tensors.lengths_of(texts),
            "gpt_cond_latent": next(voices, spare_voice),
            "max_tokens": np.array([longest], np.int32),
            "seed": np.array([0], np.int64),
        }
        voice, prompts = Prompts(checkpoint).read(job)
        spoken = tensors.pieces(self._generate(job), "tokens", "lengths", longest)
        heads = alignment_heads.every_head(checkpoint)
        attentions = (
            self._extractor.text_attention(voice[None], [Generated(0, prompt, tokens)], heads)
            for prompt, tokens in zip(prompts, spoken, strict=True)
        )
        return alignment_heads.choose(heads, (each[0].cpu().numpy() for each in attentions))
