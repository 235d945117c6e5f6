"""Step 3: train the two encoders to tell the voices apart, and write the checkpoint."""

import argparse
import random
from pathlib import Path

import identity
import teacher
import torch
from phrases import Lexicon
from torch import Tensor
from torch.nn import functional
from train_gpt import Rows

from random_weights import xtts_layout
from tritone.audio.resample import resample
from tritone.families.xtts.checkpoint import Checkpoint
from tritone.families.xtts.frames import Grid, Window
from tritone.families.xtts.model.cloning import Spectra
from tritone.families.xtts.model.latents import LatentExtractor
from tritone.families.xtts.renderer import Renderer

_PHRASES, _STEPS, _BATCH = 24, 500, 12
_PIPER_NOISE = 0.667  # its default


def speech(folder: Path, checkpoint: Checkpoint, voice: int) -> Tensor:
    """The teacher as people run it, and nano itself, end to end."""
    lexicon, rng, rows = Lexicon(folder / "lexicon.json"), random.Random(voice), Rows(folder, checkpoint)
    piper = teacher.Teacher(teacher.path_of(folder, list(teacher.VOICES)[voice]))
    cpu, grid = torch.device("cpu"), Grid(checkpoint.config, 1.0)
    extract, render = (
        LatentExtractor(checkpoint, cpu, torch.float32),
        Renderer(checkpoint, cpu, torch.float32, 4096),
    )
    clips = []
    for _ in range(_PHRASES):
        ids, _ = lexicon.plan(phrase := lexicon.phrase(rng, 40, 90))
        clips.append(torch.from_numpy(piper.speak(ids, piper.frames(ids), _PIPER_NOISE)))
        tokens = torch.tensor(phrase.tokens()).numpy()
        [latents] = extract(identity.LATENTS[voice].numpy(), [rows.prompt(phrase)], [tokens])
        whole = Window(
            latents, 0, len(tokens), 0, grid.frames(len(tokens)), grid, identity.EMBEDDINGS[voice].numpy()
        )
        clips.append(
            resample(torch.from_numpy(render([whole])[0]), checkpoint.config.sample_rate, teacher.RATE)
        )
    return torch.cat([clip / clip.std() for clip in clips])


def augmented(clips: Tensor) -> Tensor:
    """The clips, as if through another microphone, gain and codec."""
    spectrum = torch.fft.rfft(clips)
    bands = spectrum.shape[1]
    colour = functional.interpolate(0.5 * torch.randn(len(clips), 1, 12), bands, mode="linear")[:, 0].exp()
    passed = torch.linspace(0, 1, bands) < 0.35 + 2 * torch.rand(len(clips), 1)
    clips = torch.fft.irfft(spectrum * colour * passed)
    hiss, level = 10 ** (-1 - 4 * torch.rand(len(clips), 1)), 10 ** (-0.7 - 1.3 * torch.rand(len(clips), 1))
    return (clips + hiss * torch.randn_like(clips)) * level


def train_encoders(parts: xtts_layout.Parts, voices: list[Tensor]) -> None:
    spectra = Spectra(parts.stored()["mel_stats"])
    parts.conditioner.conditioning_perceiver.latents.data.copy_(identity.ROWS)
    optimiser = torch.optim.AdamW([*parts.conditioner.parameters(), *parts.speaker.parameters()])
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.002, _STEPS, pct_start=0.1)
    who = torch.arange(_BATCH) % len(voices)
    for step in range(_STEPS):
        length = 4096 * random.randint(5, 16)
        clips = augmented(
            torch.stack([voices[n][random.randrange(len(voices[n]) - length) :][:length] for n in who])
        )
        losses = (
            functional.mse_loss(parts.conditioner(spectra.for_conditioner(clips)), identity.LATENTS[who]),
            (parts.speaker(spectra.for_speaker_encoder(clips)) - identity.EMBEDDINGS[who])
            .square()
            .sum(1)
            .mean(),
        )
        optimiser.zero_grad()
        torch.stack(losses).sum().backward()
        torch.nn.utils.clip_grad_norm_(optimiser.param_groups[0]["params"], 1.0)
        optimiser.step()
        schedule.step()
        if step % 50 == 49:
            print(f"step {step + 1}:", *(f"{loss:.4f}" for loss in losses), flush=True)


def main(folder: Path) -> None:
    torch.manual_seed(0)
    random.seed(0)
    checkpoint, model = identity.describe(folder), folder / "model"
    parts = xtts_layout.Parts(checkpoint, identity.SIZE)
    for name in ("gpt", "vocoder"):
        parts.get_submodule(name).load_state_dict(torch.load(folder / f"{name}.pt"))
    xtts_layout.save_weights(model, parts, torch.float16)
    train_encoders(parts, [speech(folder, checkpoint, voice) for voice in range(len(teacher.VOICES))])
    xtts_layout.save_weights(model, parts, torch.float16)
    xtts_layout.save_voices(
        model, {name: (identity.LATENTS[n], identity.EMBEDDINGS[n]) for n, name in enumerate(teacher.VOICES)}
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the working folder of all three steps")
    main(parser.parse_args().folder)
