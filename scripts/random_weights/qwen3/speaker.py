"""The speaker encoder's tensors."""

from collections.abc import Mapping
from typing import Any

from random_weights.initializer import Initializer

# The published config.json leaves these out.
_FULL = {"enc_channels": [512, 512, 512, 512, 1536], "enc_attention_channels": 128, "enc_se_channels": 128}
SMALL = {"enc_channels": [32, 32, 32, 32, 96], "enc_attention_channels": 12, "enc_se_channels": 10}
_BANDS, _GROUPS = 128, 8


def draw(config: Mapping[str, Any], init: Initializer) -> None:
    config = {**_FULL, **config}
    width, *_, joined = config["enc_channels"]
    attention, gate = config["enc_attention_channels"], config["enc_se_channels"]

    def conv(name: str, outputs: int, inputs: int, kernel: int = 1, gain: float = 1) -> None:
        init.linear(f"speaker_encoder.{name}", outputs, inputs, kernel, bias=True, gain=gain)

    conv("blocks.0.conv", width, _BANDS, 5, gain=0.3)  # a log mel spectrogram is near -5
    for block in (f"blocks.{number}" for number in (1, 2, 3)):
        conv(f"{block}.tdnn1.conv", width, width)
        for group in range(_GROUPS - 1):
            conv(f"{block}.res2net_block.blocks.{group}.conv", width // _GROUPS, width // _GROUPS, 3)
        conv(f"{block}.tdnn2.conv", width, width)
        conv(f"{block}.se_block.conv1", gate, width)
        conv(f"{block}.se_block.conv2", width, gate)
    conv("mfa.conv", joined, joined)
    conv("asp.tdnn.conv", attention, 3 * joined)
    conv("asp.conv", joined, attention, gain=2)
    conv("fc", config["enc_dim"], 2 * joined)
