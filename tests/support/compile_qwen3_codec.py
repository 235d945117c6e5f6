"""Compiles for Hopper, with no GPU, each kernel that the full-size codec launches. Prints a line for each."""

import torch
from compiling import compile_for_hopper

from random_weights.files import write_json
from random_weights.qwen3 import codec
from tritone.families.qwen3.checkpoint.codec_config import CODEC_FOLDER, read_codec_config
from tritone.families.qwen3.codec.decoder import Decoder
from tritone.families.qwen3.codec.packed import Backend, Latents, Waveform
from tritone.families.qwen3.kernels import codec as kernels


def launch_all(folder, dtype):
    """On tensors that hold no data."""
    (folder / CODEC_FOLDER).mkdir()
    write_json(folder / CODEC_FOLDER / "config.json", codec.FULL)
    with torch.device("meta") as device, torch.inference_mode():
        decoder, backend = Decoder(read_codec_config(folder)), Backend(kernels, device, dtype)
        latents, waveform = Latents(backend, decoder), Waveform(backend, decoder)
        backend.state = torch.empty(2049, backend.state_size, dtype=dtype)
        for frames in (1, 16, 256):
            table = torch.empty(frames, 4, dtype=torch.int32)
            waveform(latents(torch.empty(frames, 16, dtype=torch.int32), table), table)


compile_for_hopper(launch_all)
