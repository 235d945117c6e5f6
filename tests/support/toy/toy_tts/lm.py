"""The engine stage: a decoder that counts down from its prompt to 0, its stop token."""

import numpy as np
import torch
from torch.nn import functional

from toy_tts.spec import FAMILY
from tritone.backends.engine_model import EngineModel, seeds
from tritone.core import tensors
from tritone.engine.types import DecoderSpec, Job, JobWithRetries, Sampling
from tritone.nn.decoder import Decoder

VOCAB = 64


class Countdown(Decoder):
    def __init__(self, layers):
        super().__init__()
        self.attend = layers.attention(VOCAB, 1, "h.0.attend")  # vLLM needs a layer with a KV cache

    def embed(self, tokens, positions, origins, prefix):
        return functional.one_hot(tokens.long(), VOCAB).float()

    def transform(self, hidden):
        return hidden + 0.1 * self.attend(hidden, hidden, hidden)

    def latents(self, hidden):
        return hidden

    def logits(self, latents):
        return torch.roll(latents, -1, -1)


def build(checkpoint, layers):
    return Countdown(layers), {}


class LmModel(EngineModel):
    ENGINE, GPU_DTYPE = FAMILY.engine, "float32"

    def decoder_spec(self, instance):
        return DecoderSpec(
            "toy_tts.lm.build", instance.checkpoint("toy_model"), 1, VOCAB, 1, VOCAB, 2 * VOCAB, 0
        )

    def jobs(self, inputs):
        [seed] = seeds(inputs, 1)
        greedy = Sampling(0, 0, 1, 1, 0, tensors.integer(inputs, "max_tokens", VOCAB, 1, VOCAB))
        prompt = [tensors.integer(inputs, "letters", 1, 1, VOCAB - 1)]
        return [JobWithRetries(Job(prompt, np.zeros((0, VOCAB), np.float32), greedy, seed))]
