"""The work of `xtts_latents` for word times: it has the checkpoint speak, and watches every head."""

from collections.abc import Callable

import numpy as np

from tritone.core import tensors
from tritone.core.tensors import Array, Tensors
from tritone.families.xtts import alignment_heads
from tritone.families.xtts.checkpoint import Checkpoint
from tritone.families.xtts.checkpoint.builtin_voices import builtin_voices
from tritone.families.xtts.model.latents import LatentExtractor
from tritone.families.xtts.prompts import Prompts
from tritone.nn.decoder import Head
from tritone.serving import head_choice

_TRIAL_TOKENS = 160  # twice what a trial sentence takes


def search_heads(
    checkpoint: Checkpoint,
    extractor: LatentExtractor,
    generate: Callable[[Tensors], Tensors],
    spare_voice: Array,
) -> list[Head]:
    """`generate` calls `xtts_gpt`. It speaks in a built-in voice, if the checkpoint has one."""
    tokenizer = checkpoint.tokenizer
    voices = (each.gpt_cond_latent for each in builtin_voices(checkpoint.files).values())
    language = "en" if "en" in tokenizer.languages else tokenizer.languages[0]
    texts = [tokenizer.segments(text, language)[0].tokens for text in head_choice.SENTENCES]
    longest = min(_TRIAL_TOKENS, checkpoint.config.max_audio_tokens)
    job = {
        "text_tokens": np.concatenate(texts),
        "text_lengths": tensors.lengths_of(texts),
        "gpt_cond_latent": next(voices, spare_voice),
        "max_tokens": np.array([longest], np.int32),
        "seed": np.array([0], np.int64),
    }
    voice, prompts = Prompts(checkpoint).read(job)
    spoken = tensors.pieces(generate(job), "tokens", "lengths", longest)
    attentions = (extractor.text_attention(voice, *each) for each in zip(prompts, spoken, strict=True))
    return head_choice.choose(alignment_heads.every_head(checkpoint), attentions)
