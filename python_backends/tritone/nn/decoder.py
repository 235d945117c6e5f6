"""The contract between a family's transformer, which is plain PyTorch, and the engine that runs it."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

from torch import Tensor, nn

VOCAB_GROUP = 128

Head = tuple[int, int]  # a layer, and an attention head in it


class CachedAttention(NamedTuple):
    """A layer whose queries, keys and values are attended and cached just as `qkv` gives them."""

    qkv: nn.Module
    attend: Any  # from `Layers.attention`


def padded_vocab(vocab: int) -> int:
    """Beam search's top-k takes logits in whole groups, and needs a last column that is always -inf."""
    return (vocab // VOCAB_GROUP + 1) * VOCAB_GROUP


class Decoder(nn.Module, ABC):
    """An autoregressive model. Each method maps rows to rows, one row for each token."""

    @abstractmethod
    def embed(self, tokens: Tensor, positions: Tensor, origins: Tensor, prefix: Tensor | None) -> Tensor:
        """`origins` is the position of the last prompt token in each row's own sequence.

        `prefix` holds the job's prompt embeddings, on the rows that have one; it is None while decoding.
        """

    @abstractmethod
    def transform(self, hidden: Tensor) -> Tensor:
        """Run the stack of blocks."""

    @abstractmethod
    def latents(self, hidden: Tensor) -> Tensor: ...

    @abstractmethod
    def logits(self, latents: Tensor) -> Tensor: ...

    def cached_attention(self, layer: int) -> CachedAttention | None:
        """For jobs that name heads. It is None for a layer that another pipeline rank has."""
        raise NotImplementedError


class EncoderDecoder(Decoder):
    """Its logits have `padded_vocab` columns."""

    @abstractmethod
    def encode(self, tokens: Tensor, positions: Tensor) -> Tensor: ...

    @abstractmethod
    def store_cross_kv(self, source: Tensor) -> None:
        """Have each `DecoderAttention` store the keys and values of the encoder's output."""


class GroupDecoder(Decoder):
    """One token stands for a group of codes [frames, channels], whose vector `embed` gets as `prefix`."""

    def __init__(self, group_token: int, frames: int, channels: int, passes: int) -> None:
        super().__init__()
        self.group_token, self.frames, self.channels, self.passes = group_token, frames, channels, passes

    @abstractmethod
    def read_groups(self, codes: Tensor) -> Tensor: ...

    @abstractmethod
    def write_groups(self, latents: Tensor, choose: Callable[[Tensor, int], Tensor]) -> Tensor:
        """`choose` samples from the logits [rows, channels, codes] of each numbered pass."""


class FrameDecoder(Decoder):
    """A position is a text token and a frame, which has one code from each codebook.

    `embed` gets rows of the token and then the codes, with -1 for none, and adds `prefix` to their vectors.
    `logits` are for a frame's first code. Of its ids from `codebook_size` up, only the stop is ever sampled.
    """

    def __init__(self, codebooks: int, codebook_size: int) -> None:
        super().__init__()
        self.codebooks, self.codebook_size = codebooks, codebook_size

    @abstractmethod
    def complete_frames(
        self, latents: Tensor, first: Tensor, choose: Callable[[Tensor, int], Tensor]
    ) -> Tensor:
        """Whole frames, from their `first` codes. `choose` samples from each numbered codebook's logits."""
