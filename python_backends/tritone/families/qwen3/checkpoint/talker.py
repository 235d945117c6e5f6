"""The published layout's tensors under the names of `model.talker.Talker`."""

import re

import torch

from tritone.checkpoints import weights
from tritone.checkpoints.joined import Joined, join, qwen_names
from tritone.families.qwen3.checkpoint import Checkpoint
from tritone.families.qwen3.model.talker import Talker
from tritone.nn.cuda.qwen import FusedQwen
from tritone.nn.layers import Layers
from tritone.nn.qwen import Qwen

_UNUSED = re.compile(r"^speaker_encoder\.|\.inv_freq$")


class Weights(weights.Weights):
    family = "Qwen3-TTS"


def build(ref: str, layers: Layers) -> tuple[Talker, Joined]:
    """The model, with no weights loaded, and its weights."""
    checkpoint = Checkpoint(ref)
    config = checkpoint.config
    tables = [f"code_predictor.model.codec_embedding.{n}.weight" for n in range(config.codebooks - 1)]
    moved = {
        "text_embedding.weight": ["model.text_embedding.weight"],
        "codec_embedding.weight": ["model.codec_embedding.weight", *tables],
    }

    def stored_names(name: str) -> list[str]:
        return [f"talker.{part}" for part in moved.get(name) or qwen_names(name)]

    with torch.device("meta"):
        whole = Talker(config, Layers())
    joined = join(Weights.of_transformers(checkpoint.folder), whole, stored_names, _UNUSED)
    return Talker(config, layers, FusedQwen if layers.plain_on_gpu else Qwen), joined
