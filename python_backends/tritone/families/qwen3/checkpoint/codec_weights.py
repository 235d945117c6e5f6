"""The tensors of the speech tokenizer and of the speaker encoder. None is read until it is used."""

from pathlib import Path

from tritone.checkpoints.fingerprint import fingerprint_of
from tritone.checkpoints.weights import Weights
from tritone.families.qwen3.checkpoint.codec_config import CODEC_FOLDER

# What turns a recording into a voice, and the table that holds the presets. Stored voices rest on this list.
_VOICE_PARTS = ("speaker_encoder.", "encoder.encoder.", "talker.model.codec_embedding.")


class _CodecWeights(Weights):
    family = "Qwen3-TTS's 12Hz tokenizer"


class _SpeakerWeights(Weights):
    family = "a Base checkpoint of Qwen3-TTS"


def codec_weights(folder: Path, prefix: str) -> Weights:
    """`folder` is the whole checkpoint's."""
    return _CodecWeights.of_transformers(folder / CODEC_FOLDER).under(prefix)


def speaker_weights(folder: Path) -> Weights:
    return _SpeakerWeights.of_transformers(folder).under("speaker_encoder.")


def fingerprint(folder: Path) -> str:
    weights = Weights.of_transformers(folder) | codec_weights(folder, "")
    return fingerprint_of(weights[name] for name in sorted(weights) if name.startswith(_VOICE_PARTS))
