"""Cloning in CUDA graphs, since launching its hundreds of small kernels takes longer than running them.

A graph has fixed shapes. So a recording is padded, and masks keep the padding out of every statistic,
convolution and attention.
"""

import math
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from tritone.families.xtts.checkpoint import Checkpoint
from tritone.families.xtts.model.cloning import SPEAKER_RATE, Cloner, chunks_of, emphasized
from tritone.families.xtts.model.conditioning import Conditioner, pointwise
from tritone.families.xtts.model.speaker import STAGES, SpeakerEncoder
from tritone.families.xtts.reference import RATE
from tritone.families.xtts.voice import CloningOptions, cloning_options
from tritone.nn.graphs import Graphed, bucket_sizes

_LONGEST_SECONDS = 32  # longer recordings, and chunks of an unusual length, take the plain path


class GraphedCloner(Cloner):
    def __init__(self, checkpoint: Checkpoint, device: torch.device) -> None:
        super().__init__(checkpoint, device)
        self._chunk_seconds = cloning_options({}, checkpoint.config).gpt_cond_chunk_len
        most = max(1, _LONGEST_SECONDS // self._chunk_seconds)
        self._mel, self._speaker_mel = self._spectra.mel, self._spectra.speaker_mel
        with device:
            self._chunks = torch.zeros(most, self._chunk_seconds * RATE + self._mel.n_fft)
            self._chunk_frames = torch.ones(most, 1)
            self._recording = torch.zeros(1, _LONGEST_SECONDS * SPEAKER_RATE)
            self._frames = torch.ones(1, 1)
            self._results = [torch.zeros(shape) for shape in self.shapes]
        self._latents = Graphed(self._run_conditioner, bucket_sizes(1, most, per_doubling=most))
        self._embeddings = Graphed(self._run_speaker_encoder, bucket_sizes(1, _LONGEST_SECONDS, 4))

    @torch.backends.cudnn.flags(enabled=False)
    @torch.inference_mode()
    def capture(self) -> None:
        torch.cuda.synchronize()
        with torch.cuda.stream(torch.cuda.Stream()):
            pool = torch.cuda.graph_pool_handle()
            for graphed in (self._embeddings, self._latents):
                graphed.capture(pool)

    def _latent(self, recording: Tensor, options: CloningOptions) -> Tensor:
        chunks = [chunk for batch in chunks_of(recording, options) for chunk in batch]
        if options.gpt_cond_chunk_len != self._chunk_seconds or len(chunks) > len(self._chunks):
            return super()._latent(recording, options)
        for chunk, row, frames in zip(chunks, self._chunks, self._chunk_frames, strict=False):
            _fill(row, frames, chunk, self._mel)
        self._latents(len(chunks))
        return self._results[0].clone()

    def _embedding(self, recording: Tensor) -> Tensor:
        [samples] = emphasized(recording[None])
        seconds = math.ceil((len(samples) + self._speaker_mel.n_fft) / SPEAKER_RATE)
        if seconds > _LONGEST_SECONDS:
            return super()._embedding(recording)
        _fill(self._recording[0], self._frames, samples, self._speaker_mel)
        self._embeddings(self._embeddings.padded(seconds))
        return self._results[1].clone()

    def _run_conditioner(self, count: int) -> None:
        mel = self._spectra.for_conditioner(self._chunks[:count])
        self._results[0].copy_(_condition(self._conditioner, mel, self._chunk_frames[:count]).mean(0))

    def _run_speaker_encoder(self, seconds: int) -> None:
        mel = self._speaker_mel(self._recording[:, : seconds * SPEAKER_RATE])
        self._results[1].copy_(_embed(self._speaker_encoder, mel, self._frames)[0])


def _fill(buffer: Tensor, frames: Tensor, samples: Tensor, mel: Any) -> None:
    """The samples are followed by their reflection, as the spectrogram would pad them if they ended there."""
    padded = functional.pad(samples[None], (0, mel.n_fft // 2), "reflect")[0]
    buffer[: len(padded)] = padded
    buffer[len(padded) :].zero_()
    frames.fill_(1 + len(samples) // mel.hop_length)


def _mask(x: Tensor, frames: Tensor) -> Tensor:
    """[batch, the length of x's last dimension]: true for real frames."""
    return torch.arange(x.shape[-1], device=x.device) < frames


def _standardize(x: Tensor, mask: Tensor, dimensions: tuple[int, ...], eps: float = 1e-5) -> Tensor:
    """Zero mean and unit variance where `mask` is true, and zero elsewhere."""
    count = mask.expand_as(x).sum(dimensions, keepdim=True)
    centred = (x - (x * mask).sum(dimensions, keepdim=True) / count) * mask
    return centred * (centred.square().sum(dimensions, keepdim=True) / count + eps).rsqrt()


def _condition(model: Conditioner, mel: Tensor, frames: Tensor) -> Tensor:
    """`Conditioner.forward`, on the first `frames` of each chunk."""
    encoder: Any = model.conditioning_encoder
    mask, x = _mask(mel, frames), pointwise(encoder.init, mel.mT)
    for block in encoder.attn:
        groups = _standardize(x.unflatten(2, (block.norm.num_groups, -1)), mask[..., None, None], (1, 3))
        x = block.attend(torch.addcmul(block.norm.bias, groups.flatten(2), block.norm.weight), mask)
    return model.conditioning_perceiver(x, mask)


def _embed(model: SpeakerEncoder, mel: Tensor, frames: Tensor) -> Tensor:
    """`SpeakerEncoder.forward`, on the first `frames` of one recording."""
    mask = _mask(mel, frames)
    x = model.bn1(model.conv1(_standardize((mel + 1e-6).log(), mask, (2,))[:, None]).relu()) * mask
    for stage in range(STAGES):
        if stage:
            mask = mask[:, ::2]
        share = mask.float().mean()
        blocks: Any = model.get_submodule(f"layer{stage + 1}")
        for block in blocks:
            y = block.bn2(block.conv2(block.bn1(block.conv1(x).relu()) * mask)) * mask
            gate = block.se.fc(y.mean((2, 3)) / share)[..., None, None]
            x = torch.addcmul(block.downsample(x), y, gate).relu() * mask
    x = x.flatten(1, 2)
    return model.pool(x, model.attention[:-1](x).masked_fill(~mask, -torch.inf).softmax(2))
