"""Trains the vocoder to turn the GPT's latents into the teachers' samples, with spectral losses alone."""

from collections.abc import Callable, Iterable
from functools import partial

import identity
import teacher
import torch
from corpus import Recording
from fitting import DEVICE, Optimiser, fit, graphed, mixed_precision
from torch import Tensor, nn
from torch.nn import functional
from torchaudio.transforms import MelSpectrogram

from tritone.audio.resample import resample
from tritone.families.xtts.checkpoint.config import Config
from tritone.families.xtts.frames import SAMPLES_PER_FRAME
from tritone.families.xtts.model.vocoder import Vocoder

_BATCH, _FRAMES = (32 if DEVICE.type == "cuda" else 2), 48
_RESOLUTIONS = {2048: 200, 1024: 128, 512: 64, 256: 32, 128: 14}  # window, and mel bands

Examples = Iterable[tuple[Recording, Tensor]]


def train(vocoder: Vocoder, get_examples: Callable[[], Examples], config: Config, seconds: float) -> None:
    """In two halves, since the corpus grows meanwhile."""
    _prepare(vocoder.to(DEVICE))
    optimiser = Optimiser(
        vocoder, lambda name: not name.startswith(("cond", "conv_post")), muon=0.004, adam=0.001
    )
    for rates in ((1, 0.55), (0.55, 0)):
        step = graphed(optimiser, _objective(vocoder, get_examples(), config))
        fit(optimiser, iter(step, None), seconds / 2, rates)


def _objective(vocoder: Vocoder, examples: Examples, config: Config) -> Callable[[], Tensor]:
    frames, samples, voices = _concatenated(examples, config)
    print(f"{len(samples) * SAMPLES_PER_FRAME / config.sample_rate / 3600:.2f} hours of speech", flush=True)
    embeddings = identity.EMBEDDINGS.to(DEVICE)
    mels = [
        MelSpectrogram(
            config.sample_rate, size, hop_length=size // 4, n_mels=bands, power=1, normalized=True
        ).to(DEVICE)
        for size, bands in _RESOLUTIONS.items()
    ]

    def losses() -> Tensor:
        starts = torch.randint(len(frames) - _FRAMES, (_BATCH,), device=DEVICE)
        crop = starts[:, None] + torch.arange(_FRAMES, device=DEVICE)
        given = frames[crop].float()
        with mixed_precision():
            made = vocoder(
                (given + 0.05 * torch.randn_like(given)).mT, identity.perturbed(embeddings, voices[starts])
            )
        pairs = [(mel(made.float()), mel(samples[crop].flatten(1).float())) for mel in mels]
        logs = [((a + 1e-3).log() - (b + 1e-3).log()).abs().mean() for a, b in pairs]
        convergence = [(a - b).norm() / b.norm() for a, b in pairs]
        return torch.stack([torch.stack(logs).mean(), 0.5 * torch.stack(convergence).mean()])

    return losses


def _concatenated(examples: Examples, config: Config) -> tuple[Tensor, Tensor, Tensor]:
    """Each frame's input, its samples and its voice."""
    frames, samples, voices = [], [], []
    for recording, latents in examples:
        stretched = latents.T[None]
        for scale in (config.frames_per_token, config.rate_ratio):
            stretched = functional.interpolate(stretched, scale_factor=scale, mode="linear")
        frames.append(stretched[0].T.half())
        wave = resample(
            torch.from_numpy(recording.samples).to(DEVICE).float(), teacher.RATE, config.sample_rate
        )
        samples.append(wave[: len(frames[-1]) * SAMPLES_PER_FRAME].view(-1, SAMPLES_PER_FRAME).half())
        voices += [recording.voice] * len(frames[-1])
    return torch.cat(frames), torch.cat(samples), torch.tensor(voices, device=DEVICE)


@torch.no_grad()
def _prepare(vocoder: Vocoder) -> None:
    for name, module in vocoder.named_modules():
        if isinstance(module, nn.Conv1d | nn.ConvTranspose1d):
            module.forward = partial(_channels_last, module)  # type: ignore[method-assign]
            if module.bias is not None:
                module.bias.zero_()
            inputs = module.in_channels * module.kernel_size[0] // module.stride[0]
            module.weight.normal_(0, (0.3 if "convs2" in name or name == "conv_post" else 1) / inputs**0.5)


def _channels_last(layer: nn.Conv1d | nn.ConvTranspose1d, x: Tensor) -> Tensor:
    """The same convolution in two dimensions, where cuDNN has this much faster layout."""
    x, weight = (t[:, :, None].contiguous(memory_format=torch.channels_last) for t in (x, layer.weight))
    shape = {"stride": (1, *layer.stride), "padding": (0, *layer.padding), "dilation": (1, *layer.dilation)}
    convolve: Callable[..., Tensor] = functional.conv_transpose2d if layer.transposed else functional.conv2d
    return convolve(x, weight, layer.bias, **shape).squeeze(2)
