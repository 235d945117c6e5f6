"""Trains the GPT: first on next-token prediction, then also to predict mel frames from its latents."""

import random
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import identity
import numpy as np
import teacher
import torch
from corpus import BUCKET_WEIGHTS, LENGTHS, Recording
from fitting import DEVICE, Optimiser, fit, graphed, mixed_precision
from phrases import FRAMES_PER_TOKEN, HOLDS, Lexicon, Phrase
from torch import Tensor, nn
from torch.nn import functional
from torchaudio.transforms import MelSpectrogram

from random_weights.xtts_layout import MELS, VOICE_ROWS
from tritone.checkpoints.hub import read_json
from tritone.core.tensors import Array
from tritone.families.xtts.checkpoint import Checkpoint
from tritone.families.xtts.model.gpt import Gpt

_BATCH_TOKENS = 32_768 if DEVICE.type == "cuda" else 1024
_WIDTHS = [136, 280, 640]  # of a row, for each of LENGTHS
_ORIGIN, _END, _VOICE, _IDS = range(4)  # a row's columns
_RECORDED_ONE_IN = 5  # one row in so many has a recording, in the second phase


class Rows(torch.utils.data.IterableDataset[tuple[int, Tensor]]):
    """Endless batches of new phrases."""

    def __init__(self, folder: Path, checkpoint: Checkpoint) -> None:
        self._folder, self._config = folder, checkpoint.config
        ids = read_json(checkpoint.files.vocab)["model"]["vocab"]
        self._opening, self._closing = [1] * VOICE_ROWS + [ids["[START]"], ids["[en]"]], ids["[STOP]"]
        self._letters = ids | {" ": ids["[SPACE]"], "—": ids["[UNK]"]}

    def prompt(self, phrase: Phrase) -> list[int]:
        letters = map(self._letters.__getitem__, phrase.text)
        return [*self._opening, *letters, self._closing, self._config.start_audio]

    def row(self, phrase: Phrase, voice: int) -> list[int]:
        ids = [*(prompt := self.prompt(phrase)), *phrase.tokens(), self._config.stop_audio]
        return [len(prompt) - 1, len(ids) - 1, voice, *ids]

    def __iter__(self) -> Iterator[tuple[int, Tensor]]:
        lexicon, rng = Lexicon(self._folder / "lexicon.json"), random.Random(torch.initial_seed())
        while True:
            [bucket] = rng.choices(range(len(LENGTHS)), BUCKET_WEIGHTS)
            rows: list[list[int]] = []
            while len(rows) < _BATCH_TOKENS // _WIDTHS[bucket]:
                phrase = lexicon.phrase(rng, *LENGTHS[bucket])
                if _fits(row := self.row(phrase, rng.randrange(len(teacher.VOICES))), bucket):
                    rows.append(row)
            yield bucket, torch.from_numpy(_padded(rows, bucket))


class GptTrainer(nn.Module):
    """The GPT, with a head that predicts the spectrum. The head serves only to shape the latents."""

    def __init__(self, gpt: Gpt, rows: Rows) -> None:
        super().__init__()
        self.gpt, self.spectrum = gpt, nn.Linear(identity.SIZE.width, FRAMES_PER_TOKEN * MELS)
        self._rows, self._voices = rows, identity.LATENTS.to(DEVICE)
        _initialise(gpt)
        self.to(DEVICE)

    def train_on(
        self, corpus: Callable[[], list[Recording]], seconds: tuple[float, float], workers: int
    ) -> None:
        optimiser = Optimiser(self, lambda name: name.startswith("gpt.h."), muon=0.012, adam=0.003)
        batches = iter(torch.utils.data.DataLoader(self._rows, None, num_workers=workers, prefetch_factor=8))
        fit(optimiser, self._steps(optimiser, batches, []), seconds[0], (1, 0.5))
        fit(optimiser, self._steps(optimiser, batches, corpus()), seconds[1], (0.5, 0))

    @torch.no_grad()
    def with_latents(self, recordings: list[Recording]) -> Iterator[tuple[Recording, Tensor]]:
        """Each recording with its latents."""
        for bucket in range(len(LENGTHS)):
            own, rows = self._table(recordings, bucket)
            for start in range(0, len(own), 256):
                latents = self._latents(batch := rows[start : start + 256])
                for recording, row, (origin, end) in zip(
                    own[start:], latents, batch[:, :2].tolist(), strict=False
                ):
                    yield recording, row[origin:end]

    def _latents(self, rows: Tensor) -> Tensor:
        ids = rows[:, _IDS:-1]
        positions = torch.arange(ids.shape[1], device=DEVICE).expand_as(ids)
        voices = identity.perturbed(self._voices, rows[:, _VOICE])
        prefix = functional.pad(voices, (0, 0, 0, ids.shape[1] - VOICE_ROWS))
        hidden = self.gpt.embed(ids, positions, rows[:, _ORIGIN, None], prefix)
        with mixed_precision():
            return self.gpt.latents(self.gpt.transform(hidden))

    def _table(self, recordings: list[Recording], bucket: int) -> tuple[list[Recording], Tensor]:
        pairs = [
            (each, self._rows.row(each.phrase, each.voice)) for each in recordings if each.bucket == bucket
        ]
        pairs = [pair for pair in pairs if _fits(pair[1], bucket)]
        return [each for each, _ in pairs], torch.from_numpy(_padded([row for _, row in pairs], bucket)).to(
            DEVICE
        )

    def _steps(
        self, optimiser: Optimiser, batches: Iterator[tuple[int, Tensor]], recordings: list[Recording]
    ) -> Iterator[Tensor]:
        steps: dict[int, tuple[Tensor, Callable[[], Tensor]]] = {}
        for bucket, rows in batches:
            if bucket not in steps:
                buffer = rows.to(DEVICE)
                own, table = self._table(recordings, bucket)
                steps[bucket] = (
                    buffer,
                    graphed(optimiser, partial(self._losses, buffer, table, _spectra(own, table))),
                )
            steps[bucket][0].copy_(rows, non_blocking=True)
            yield steps[bucket][1]()

    def _losses(self, rows: Tensor, table: Tensor, spectra: Tensor) -> Tensor:
        recorded = -(-len(rows) // _RECORDED_ONE_IN) if len(table) else 0
        picks = torch.randint(max(1, len(table)), (recorded,), device=DEVICE)
        rows = torch.cat([table[picks], rows[recorded:]])
        latents = self._latents(rows)
        positions = torch.arange(latents.shape[1], device=DEVICE)
        audio = ((rows[:, _ORIGIN, None] <= positions) & (positions < rows[:, _END, None])).float()
        with mixed_precision():
            logits, predicted = self.gpt.logits(latents).float(), self.spectrum(latents[:recorded]).float()
        log_z = logits.logsumexp(-1)
        cross_entropy = log_z - logits.gather(2, rows[:, _IDS + 1 :, None])[..., 0]
        # With the best logit near zero, a caller's repetition penalty, which scales it, does little harm.
        z_loss = 0.02 * log_z.square()
        spectrum = (predicted - spectra[picks]).abs().mean(-1)
        losses = (cross_entropy, audio), (z_loss, audio), (spectrum, audio[:recorded])
        return torch.stack([(loss * mask).sum() / mask.sum().clamp(min=1) for loss, mask in losses])


def _fits(row: list[int], bucket: int) -> bool:
    return row[_END] <= _WIDTHS[bucket]


def _padded(rows: list[list[int]], bucket: int) -> Array:
    table = np.zeros((len(rows), _IDS + _WIDTHS[bucket] + 1), np.int64)
    for target, row in zip(table, rows, strict=True):
        target[: len(row)] = row
    return table


def _spectra(recordings: list[Recording], rows: Tensor) -> Tensor:
    """Log mel frames, each token's at the position of its latent."""
    mel = MelSpectrogram(teacher.RATE, 1024, hop_length=teacher.FRAME, f_max=8000, n_mels=MELS, power=1).to(
        DEVICE
    )
    width, token = rows.shape[1] - _IDS - 1, FRAMES_PER_TOKEN * teacher.FRAME
    spectra = torch.zeros(len(rows), width, FRAMES_PER_TOKEN * MELS, dtype=torch.float16, device=DEVICE)
    for start in range(0, len(rows), 64):
        own = recordings[start : start + 64]
        samples = torch.zeros(len(own), width * token, device=DEVICE)
        for row, recording, origin in zip(samples, own, rows[start:, _ORIGIN].tolist(), strict=False):
            row[origin * token :][: len(recording.samples)] = torch.from_numpy(recording.samples).to(DEVICE)
        frames = (mel(samples)[..., :-1] + 0.01).log() / 2
        spectra[start : start + 64] = frames.mT.reshape(len(own), width, -1)
    return spectra


@torch.no_grad()
def _initialise(gpt: Gpt) -> None:
    """Positions start as sinusoids, and a hold as the text position that it names."""
    for name, parameter in gpt.named_parameters():
        if "embedding" in name:
            parameter.normal_(0, 0.02 if "pos" in name else 0.3)
        elif "c_proj" in name:
            parameter.mul_(0.1)
    angles = torch.arange(gpt.mel_pos_embedding.num_embeddings)[:, None] * 2.5 * 0.85 ** torch.arange(32)
    waves = 0.8 * torch.cat([angles.sin(), angles.cos()], 1)
    gpt.text_pos_embedding.weight[:, :64] += waves[: gpt.text_pos_embedding.num_embeddings]
    gpt.mel_pos_embedding.weight[:, 64:128] += waves
    holds = gpt.mel_embedding.weight[HOLDS:-2]
    holds.mul_(0.1).add_(0.3 * torch.randn(holds.shape[1]))
    holds[:, :64] += waves[: len(holds)]
    gpt.mel_head.weight[HOLDS:-2, :64] += 0.1 * waves[: len(holds)]
    gpt.mel_head.bias.fill_(-np.log(gpt.mel_head.out_features))
