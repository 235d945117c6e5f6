"""Nano's sizes, and the fixed vectors that stand for its voices."""

from pathlib import Path

import teacher
import torch
from torch import Tensor
from torch.nn import functional

from random_weights import xtts_layout
from random_weights.xtts_layout import SPEAKER_WIDTH, VOICE_ROWS, Size
from tritone.families.xtts.checkpoint import Checkpoint

SIZE = Size(7, 256, 1, 256, 8, (1, 1, 1, 1), perceiver_inner=64, perceiver_depth=1, audio_vocab=512)

_generator = torch.Generator().manual_seed(0)
ROWS = torch.randn(VOICE_ROWS, SIZE.width, generator=_generator)
# Each voice moves all rows in one direction, which is easy for the conditioning encoder to learn.
_shifts = torch.randn(len(teacher.VOICES), 1, SIZE.width, generator=_generator)
LATENTS = functional.normalize(ROWS + _shifts, dim=-1) * SIZE.width**0.5
EMBEDDINGS = functional.normalize(torch.randn(len(teacher.VOICES), SPEAKER_WIDTH, generator=_generator))


def describe(folder: Path) -> Checkpoint:
    """Sounds must be free to recur, so there is no repetition penalty."""
    return xtts_layout.describe(folder / "model", SIZE, repetition_penalty=1.0)


def perturbed(table: Tensor, voices: Tensor) -> Tensor:
    """The voices' vectors as an imperfect encoder gives them: noisy, and partly those of another voice."""
    own, other = table[voices], table[(voices + 1) % len(table)]
    mix = 0.5 * torch.rand(len(own), *[1] * (own.ndim - 1), device=own.device) ** 4
    return own.lerp(other, mix) + (0.05 + 0.5 * mix) * table.std() * torch.randn_like(own)
