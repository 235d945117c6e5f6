"""Making a new checkpoint, in Coqui's layout."""

import json
import string
from dataclasses import dataclass
from pathlib import Path

import tokenizers
import torch
from torch import Tensor, nn

from tritone.families.xtts.checkpoint import Checkpoint
from tritone.families.xtts.model import gpt
from tritone.families.xtts.model.conditioning import Conditioner, Encoder, Perceiver
from tritone.families.xtts.model.speaker import SpeakerEncoder
from tritone.families.xtts.model.vocoder import Vocoder
from tritone.nn.layers import Layers

MELS, VOICE_ROWS, SPEAKER_WIDTH = 80, 32, 512
_MEL_SCALE, _SPEAKER_ATTENTION = 5.0, 128


@dataclass(frozen=True)
class Size:
    layers: int
    width: int
    encoder_depth: int
    vocoder_channels: int
    speaker_channels: int
    speaker_depths: tuple[int, ...]
    perceiver_inner: int = 512
    perceiver_depth: int = 2
    audio_vocab: int = 1026


class Parts(nn.Module):
    """All of a checkpoint's modules."""

    def __init__(self, checkpoint: Checkpoint, size: Size) -> None:
        super().__init__()
        config = checkpoint.config
        self.gpt = gpt.Gpt(config, checkpoint.tokenizer.size, VOICE_ROWS, Layers())
        self.conditioner = Conditioner(
            Encoder(MELS, size.width, config.heads, size.encoder_depth),
            Perceiver(size.width, VOICE_ROWS, size.perceiver_inner, size.perceiver_depth),
        )
        channels = [size.speaker_channels << stage for stage in range(4)]
        self.speaker = SpeakerEncoder(channels, [*size.speaker_depths], _SPEAKER_ATTENTION, SPEAKER_WIDTH)
        self.vocoder = Vocoder(size.width, SPEAKER_WIDTH, size.vocoder_channels)

    def stored(self) -> dict[str, Tensor]:
        """The tensors as Coqui names and orients them."""
        weights = {"mel_stats": torch.full((MELS,), _MEL_SCALE)}
        for name, tensor in self.gpt.state_dict().items():
            weights[gpt.stored_name(name)] = gpt.reoriented(name, tensor).contiguous()
        for part in (self.conditioner, self.speaker, self.vocoder):
            weights |= {part.PREFIX + name: tensor for name, tensor in part.state_dict().items()}
        return weights


def describe(folder: Path, size: Size, vocab: Path | None = None, **defaults: float) -> Checkpoint:
    """Write all but the weights. Without `vocab`, each letter is a token."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "vocab.json").write_bytes(vocab.read_bytes() if vocab else letters().encode())
    config = {"model_args": _model_args(size), **defaults}
    (folder / "config.json").write_text(json.dumps(config, indent=2) + "\n", encoding="utf-8")
    (folder / "model.pth").touch()
    return Checkpoint(str(folder))


def save_weights(folder: Path, parts: Parts, dtype: torch.dtype = torch.float32) -> None:
    stored = parts.stored().items()
    weights = {name: tensor.to("cpu", dtype if tensor.ndim else tensor.dtype) for name, tensor in stored}
    torch.save({"model": weights}, folder / "model.pth")


def save_voices(folder: Path, voices: dict[str, tuple[Tensor, Tensor]]) -> None:
    """Each voice is its latents and its speaker embedding."""
    speakers = {
        name: {
            "gpt_cond_latent": latent[None].cpu().clone(),
            "speaker_embedding": vector[None, :, None].cpu().clone(),
        }
        for name, (latent, vector) in voices.items()
    }
    torch.save(speakers, folder / "speakers_xtts.pth")


def _model_args(size: Size) -> dict[str, int]:
    return {
        "gpt_layers": size.layers,
        "gpt_n_model_channels": size.width,
        "gpt_n_heads": size.width // 64,
        "gpt_num_audio_tokens": size.audio_vocab,
        "gpt_start_audio_token": size.audio_vocab - 2,
        "gpt_stop_audio_token": size.audio_vocab - 1,
        "gpt_max_text_tokens": 402,
        "gpt_max_audio_tokens": 605,
        "gpt_code_stride_len": 1024,
        "input_sample_rate": 22050,
        "output_sample_rate": 24000,
        "output_hop_length": 256,
    }


def letters(*languages: str) -> str:
    """A vocabulary in which each letter is a token, for English and these languages."""
    special = ["[STOP]", "[UNK]", "[SPACE]", "[START]", *(f"[{code}]" for code in ("en", *languages))]
    ids = {token: number for number, token in enumerate([*special, *string.ascii_lowercase, *"!'(),-.:;?"])}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE(ids, [], unk_token="[UNK]"))
    tokenizer.add_special_tokens(special)
    return tokenizer.to_str()
