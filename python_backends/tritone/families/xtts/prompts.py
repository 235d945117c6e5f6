"""From a request's tensors to the GPT's prompts."""

from tritone.core import tensors
from tritone.core.tensors import Array, Tensors
from tritone.engine.types import DecoderSpec
from tritone.families.xtts.checkpoint import Checkpoint
from tritone.families.xtts.model import gpt

# The reference hands `transformers` a prompt of this id, so its repetition penalty covers it.
_PLACEHOLDER = 1


class Prompts:
    def __init__(self, checkpoint: Checkpoint) -> None:
        self._checkpoint = checkpoint
        self._voice_rows = gpt.voice_rows(checkpoint.weights())

    def decoder_spec(self) -> DecoderSpec:
        config = self._checkpoint.config
        return DecoderSpec(
            factory="tritone.families.xtts.kernels.gpt_gpu.build",
            checkpoint=self._checkpoint.files.ref,
            layers=config.layers,
            width=config.width,
            heads=config.heads,
            vocab=config.audio_vocab,
            max_length=self._voice_rows + config.max_text_tokens + 3 + config.max_audio_tokens,
            stop_token=config.stop_audio,
            penalised=(_PLACEHOLDER, config.start_audio),
        )

    def voice(self, inputs: Tensors) -> Array:
        return tensors.activations(
            inputs, "gpt_cond_latent", (self._voice_rows, self._checkpoint.config.width)
        )

    def read(self, inputs: Tensors) -> tuple[Array, list[list[int]]]:
        """The voice, and a prompt for each segment."""
        config, tokenizer = self._checkpoint.config, self._checkpoint.tokenizer
        voice = self.voice(inputs)
        texts = tensors.token_sequences(
            inputs, "text_tokens", "text_lengths", config.max_text_tokens, tokenizer.size
        )
        opening = [_PLACEHOLDER] * self._voice_rows + [tokenizer.start]
        return voice, [[*opening, *text.tolist(), tokenizer.stop, config.start_audio] for text in texts]

    def text_length(self, prompt: list[int]) -> int:
        return len(prompt) - self._voice_rows - 3
