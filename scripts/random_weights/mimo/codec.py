"""The audio tokenizer's configuration and tensors."""

from collections.abc import Mapping
from typing import Any

import torch

from random_weights.initializer import Initializer, Tensors

FULL = {
    "architectures": ["MiMoAudioTokenizer"],
    "model_type": "mimo_audio_tokenizer",
    "sampling_rate": 24000,
    "nfft": 960,
    "window_size": 960,
    "hop_length": 240,
    "n_mels": 128,
    "fmin": 0,
    "fmax": None,
    "d_model": 1280,
    "activation_function": "gelu",
    "ln_type": "LayerNorm",
    "position_embedding_type": "rope",
    "rope_theta": 10000,
    "rope_type": "default",
    "scale_embedding": False,
    "max_audio_seconds": 1800,
    "kernel_size": 3,
    "stride_size": 2,
    "avg_pooler": 2,
    "encoder_layers": 32,
    "encoder_attention_heads": 20,
    "encoder_ffn_dim": 5120,
    "encoder_skip_layer_id": 3,
    "encoder_causal": False,
    "encoder_attn_window_size": [-1, -1],
    "num_quantizers": 20,
    "codebook_size": [1024, 1024, *[128] * 18],
    "decoder_layers": 32,
    "decoder_attention_heads": 20,
    "decoder_ffn_dim": 5120,
    "decoder_kernel_size": 3,
    "decoder_stride_size": 2,
    "decoder_causal": True,
    "decoder_attn_window_size": [-1, -1],
    "vocoder_dim": 256,
    "vocoder_num_layers": 16,
    "vocoder_attention_heads": 16,
    "vocoder_intermediate_dim": 1024,
    "vocoder_attn_window_size": [40, 10],
    "vocoder_padding": "same",
}
SMALL = FULL | {
    "d_model": 64,
    "encoder_layers": 4,
    "encoder_attention_heads": 4,
    "encoder_ffn_dim": 96,
    "codebook_size": [1024, 1024, 128],  # the last entry repeats
    "decoder_layers": 2,
    "decoder_attention_heads": 2,
    "decoder_ffn_dim": 80,
    "vocoder_dim": 48,
    "vocoder_num_layers": 2,
    "vocoder_attention_heads": 3,
    "vocoder_intermediate_dim": 72,
}


def draw(config: Mapping[str, Any], init: Initializer) -> Tensors:
    _encoder(config, init)
    _codebooks(config, init)
    _decoder(config, init)
    _vocoder(config, init)
    return init.tensors


def _encoder(config: Mapping[str, Any], init: Initializer) -> None:
    width, kernel = config["d_model"], config["kernel_size"]
    init.linear("encoder.conv1", width, config["n_mels"], kernel, bias=True)
    weight = init.tensors["encoder.conv1.weight"]
    weight -= 0.9 * weight.mean(2, keepdim=True)  # or a steady tone's frames would all have the same codes
    init.linear("encoder.conv2", width, width, kernel, bias=True)
    _stack(init, "encoder", config["encoder_layers"], width, config["encoder_ffn_dim"])
    init.linear("encoder.down_sample_layer.0", width, width, config["avg_pooler"])
    init.norm("encoder.down_sample_norm", width, bias=True)


def _codebooks(config: Mapping[str, Any], init: Initializer) -> None:
    sizes = config["codebook_size"]
    for number in range(config["num_quantizers"]):
        name, size = f"encoder.quantizer.vq.layers.{number}._codebook", sizes[min(number, len(sizes) - 1)]
        rows = init.normal(f"{name}.embed", size, config["d_model"], std=0.4 * 0.9**number)
        init.tensors[f"{name}.embed_avg"] = torch.zeros_like(rows)
        init.tensors[f"{name}.cluster_size"] = rows.new_ones(size)
        init.tensors[f"{name}.inited"] = rows.new_ones(1)


def _decoder(config: Mapping[str, Any], init: Initializer) -> None:
    width = config["d_model"]
    for name, outputs, kernel in (
        ("decoder.dconv1", width, config["avg_pooler"]),
        ("decoder.dconv2", config["n_mels"], config["decoder_kernel_size"]),
    ):
        init.normal(f"{name}.conv.weight", width, outputs, kernel, std=width**-0.5)
        init.normal(f"{name}.conv.bias", outputs, mean=0.1, std=0.1)
        init.norm(f"{name}.norm", outputs, bias=True)
    _stack(init, "decoder", config["decoder_layers"], width, config["decoder_ffn_dim"])


def _vocoder(config: Mapping[str, Any], init: Initializer) -> None:
    name, width, bins = "decoder.vocoder", config["vocoder_dim"], config["nfft"] // 2 + 1
    init.linear(f"{name}.embeddings", width, config["n_mels"])
    _stack(init, name, config["vocoder_num_layers"], width, config["vocoder_intermediate_dim"])
    init.linear(f"{name}.head.out", 2 * bins, width, gain=0.7)
    bias = init.normal(f"{name}.head.out.bias", 2 * bins)
    bias[:bins] *= 0.3
    bias[bins:] *= torch.pi
    bias[8] = 3.5  # one magnitude meets its cap now and then
    init.tensors[f"{name}.head.istft.window"] = torch.hann_window(config["nfft"])


def _stack(init: Initializer, name: str, layers: int, width: int, ffn: int) -> None:
    gain = layers**-0.5
    for layer in (f"{name}.layers.{number}" for number in range(layers)):
        init.linear(f"{layer}.self_attn.q_proj", width, width, bias=True, gain=2)
        init.linear(f"{layer}.self_attn.k_proj", width, width)
        init.linear(f"{layer}.self_attn.v_proj", width, width, bias=True)
        init.linear(f"{layer}.self_attn.out_proj", width, width, bias=True, gain=gain)
        init.linear(f"{layer}.fc1", ffn, width, bias=True)
        init.linear(f"{layer}.fc2", width, ffn, bias=True, gain=gain)
        init.norm(f"{layer}.self_attn_layer_norm", width, bias=True)
        init.norm(f"{layer}.final_layer_norm", width, bias=True)
    init.norm(f"{name}.layer_norm", width, bias=True)
