"""Recordings to a voice. Always in float32: the work is small, and its result is reused."""

import torch
from torch import Tensor, nn
from torch.nn import functional
from torchaudio.transforms import MelSpectrogram

from tritone.audio.reference import SHORTEST_SECONDS, name_of
from tritone.audio.resample import resample
from tritone.families.xtts.checkpoint import Checkpoint
from tritone.families.xtts.model import speaker
from tritone.families.xtts.model.conditioning import Conditioner
from tritone.families.xtts.model.speaker import SpeakerEncoder
from tritone.families.xtts.reference import RATE, read_reference
from tritone.families.xtts.voice import CloningOptions, Voice

SPEAKER_RATE = 16000
_PRE_EMPHASIS = 0.97
_BATCH_SECONDS = 32  # in one pass of the conditioner, which bounds its memory


class Spectra(nn.Module):
    """What the two encoders are given. Recordings are [batch, samples], at `RATE`."""

    def __init__(self, mel_stats: Tensor) -> None:
        super().__init__()
        self.mel_stats = nn.Buffer(mel_stats.float()[:, None])
        self.mel = MelSpectrogram(RATE, 2048, 1024, 256, f_max=8000, n_mels=len(mel_stats), norm="slaney")
        self.speaker_mel = MelSpectrogram(
            SPEAKER_RATE, 512, 400, 160, n_mels=speaker.MELS, window_fn=torch.hamming_window
        )

    def for_conditioner(self, recordings: Tensor) -> Tensor:
        return self.mel(recordings).clamp(min=1e-5).log() / self.mel_stats

    def for_speaker_encoder(self, recordings: Tensor) -> Tensor:
        return self.speaker_mel(emphasized(recordings))


def emphasized(recordings: Tensor) -> Tensor:
    padded = functional.pad(resample(recordings, RATE, SPEAKER_RATE), (1, 0), "reflect")
    return padded[:, 1:] - _PRE_EMPHASIS * padded[:, :-1]


def chunks_of(recording: Tensor, options: CloningOptions) -> list[Tensor]:
    """Batches for the conditioner: the whole chunks, and the rest if it is long enough."""
    size = options.gpt_cond_chunk_len * RATE
    whole, rest = recording.tensor_split([len(recording) // size * size])
    return [whole.view(-1, size)] * bool(len(whole)) + [rest[None]] * (len(rest) >= SHORTEST_SECONDS * RATE)


class Cloner:
    def __init__(self, checkpoint: Checkpoint, device: torch.device) -> None:
        weights = checkpoint.weights()
        conditioner = Conditioner.load(weights.under(Conditioner.PREFIX), checkpoint.config.heads)
        speaker_encoder = SpeakerEncoder.load(weights.under(SpeakerEncoder.PREFIX))
        self.shapes = conditioner.conditioning_perceiver.latents.shape, (speaker_encoder.fc.out_features,)
        self._device = device
        self._conditioner = conditioner.to(device, torch.float32)
        self._speaker_encoder = speaker_encoder.to(device, torch.float32)
        self._spectra = Spectra(weights["mel_stats"]).to(device)

    def __call__(self, files: list[bytes], options: CloningOptions) -> Voice:
        return self.clone(
            [read_reference(file, name_of(n), options) for n, file in enumerate(files)], options
        )

    def clone(self, recordings: list[Tensor], options: CloningOptions) -> Voice:
        """`recordings` are mono, at `RATE`."""
        recordings = [recording.to(self._device) for recording in recordings]
        return self.finish(torch.cat(recordings), list(map(self.embed, recordings)), options)

    # cuDNN plans anew for each length, which costs more than the work.
    @torch.backends.cudnn.flags(enabled=False)
    @torch.inference_mode()
    def embed(self, recording: Tensor) -> Tensor:
        """One recording's share of the speaker embedding."""
        return self._embedding(recording.to(self._device))

    @torch.backends.cudnn.flags(enabled=False)
    @torch.inference_mode()
    def finish(self, joined: Tensor, embeddings: list[Tensor], options: CloningOptions) -> Voice:
        """`joined` is the recordings end to end, or at least their first `gpt_cond_len` seconds."""
        latent = self._latent(joined[: options.gpt_cond_len * RATE].to(self._device), options)
        return Voice(latent.contiguous().cpu().numpy(), torch.stack(embeddings).mean(0).cpu().numpy())

    def _latent(self, recording: Tensor, options: CloningOptions) -> Tensor:
        most = max(1, _BATCH_SECONDS // options.gpt_cond_chunk_len)
        batches = (batch for chunks in chunks_of(recording, options) for batch in chunks.split(most))
        return torch.cat([self._conditioner(self._spectra.for_conditioner(each)) for each in batches]).mean(0)

    def _embedding(self, recording: Tensor) -> Tensor:
        return self._speaker_encoder(self._spectra.for_speaker_encoder(recording[None]))[0]
