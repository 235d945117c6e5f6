"""MiMo-Audio's language model: three Qwen2 stacks.

The backbone takes one position for each text token or group. The patch encoder embeds a group as one vector.
The patch decoder samples a group from one hidden state, with a delay pattern across the channels.
"""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from tritone.families.mimo.checkpoint.config import Config
from tritone.nn.decoder import GroupDecoder
from tritone.nn.layers import Layers
from tritone.nn.qwen import Qwen


def code_rows(config: Config) -> int:
    """The rows that each channel has in the tables of codes: those of the largest, rounded up for speed."""
    return -(-max(config.speech_vocab) // 8) * 8


class Mimo(GroupDecoder):
    def __init__(self, config: Config, empty: int, layers: Layers) -> None:
        backbone, encoder, decoder = config.backbone, config.patch_encoder, config.patch_decoder
        super().__init__(empty, config.group_size, config.channels, passes=decoder.heads.positions)
        self.delays, self.code_rows, local = config.delays, code_rows(config), layers.unsharded()
        self.embed_tokens = nn.Embedding(config.vocab, backbone.width)
        self.model = Qwen(backbone, layers, lambda name: layers.rotary_attention(backbone.heads, name))
        self.lm_head = nn.Linear(backbone.width, config.vocab, bias=False)

        self.speech_embeddings = nn.Embedding(self.channels * self.code_rows, encoder.width)
        self.input_local_transformer = Qwen(
            encoder, local, lambda _: local.short_attention(encoder.heads, config.causal_encoder)
        )
        self.speech_group_downcast = nn.Linear(self.frames * encoder.width, backbone.width, bias=False)

        self.hidden_states_downcast = nn.Linear(backbone.width, decoder.width, bias=False)
        self.local_transformer = Qwen(decoder, local, lambda _: local.stepwise_attention(decoder.heads))
        self.code_head = nn.Linear(decoder.width, self.channels * self.code_rows)  # its bias masks codes
        self.speech_embeddings_to_local = (
            nn.Identity()
            if encoder.width == decoder.width
            else nn.Linear(encoder.width, decoder.width, bias=False)
        )

    def embed(self, tokens: Tensor, positions: Tensor, origins: Tensor, prefix: Tensor | None) -> Tensor:
        assert prefix is not None
        return torch.where((tokens == self.group_token)[..., None], prefix, self.embed_tokens(tokens))

    def transform(self, hidden: Tensor) -> Tensor:
        return self.model(hidden)

    def latents(self, hidden: Tensor) -> Tensor:
        return hidden

    def logits(self, latents: Tensor) -> Tensor:
        return self.lm_head(latents)

    def read_groups(self, codes: Tensor) -> Tensor:
        return self.speech_group_downcast(
            self.input_local_transformer(self._look_up(codes).sum(2)).flatten(1)
        )

    def write_groups(self, latents: Tensor, choose: Callable[[Tensor, int], Tensor]) -> Tensor:
        x, chosen = self.hidden_states_downcast(latents), []
        for at in range(self.passes):
            logits = self.code_head(self.local_transformer(x, at)).unflatten(1, (self.channels, -1))
            chosen.append(choose(logits, at))
            vectors = self._look_up(chosen[-1]).unbind(1)
            active = (
                v for v, delay in zip(vectors, self.delays, strict=True) if 0 <= at - delay < self.frames
            )
            x = self.speech_embeddings_to_local(sum(active, torch.zeros_like(vectors[0])))
        passes = torch.stack(chosen, 1)
        return torch.stack([passes[:, at : at + self.frames, n] for n, at in enumerate(self.delays)], 2)

    def _look_up(self, codes: Tensor) -> Tensor:
        starts = torch.arange(0, self.channels * self.code_rows, self.code_rows, device=codes.device)
        return functional.embedding(codes + starts, self.speech_embeddings.weight)
