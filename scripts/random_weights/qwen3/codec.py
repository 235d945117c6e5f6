"""The speech tokenizer's configuration and tensors."""

from collections.abc import Mapping
from typing import Any

from random_weights.initializer import Initializer, Tensors

_ENCODER: dict[str, Any] = {
    "sampling_rate": 24000,
    "audio_channels": 1,
    "num_filters": 64,
    "upsampling_ratios": [8, 6, 5, 4],
    "kernel_size": 7,
    "residual_kernel_size": 3,
    "last_kernel_size": 3,
    "num_residual_layers": 1,
    "compress": 2,
    "use_causal_conv": True,
    "hidden_size": 512,
    "intermediate_size": 2048,
    "num_hidden_layers": 8,
    "num_attention_heads": 8,
    "num_key_value_heads": 8,
    "head_dim": 64,
    "norm_eps": 1e-5,
    "rope_theta": 10000.0,
    "sliding_window": 250,
    "upsample_groups": 512,
    "codebook_size": 2048,
    "codebook_dim": 256,
    "vector_quantization_hidden_dimension": 256,
    "num_quantizers": 32,
    "num_semantic_quantizers": 1,
}
_DECODER: dict[str, Any] = {
    "codebook_size": 2048,
    "codebook_dim": 512,
    "num_quantizers": 16,
    "latent_dim": 1024,
    "hidden_size": 512,
    "intermediate_size": 1024,
    "num_hidden_layers": 8,
    "num_attention_heads": 16,
    "num_key_value_heads": 16,
    "head_dim": 64,
    "rms_norm_eps": 1e-5,
    "rope_theta": 10000,
    "sliding_window": 72,
    "upsampling_ratios": [2, 2],
    "upsample_rates": [8, 5, 4, 3],
    "decoder_dim": 1536,
}
FULL: dict[str, Any] = {
    "architectures": ["Qwen3TTSTokenizerV2Model"],
    "model_type": "qwen3_tts_tokenizer_12hz",
    "encoder_valid_num_quantizers": 16,
    "input_sample_rate": 24000,
    "output_sample_rate": 24000,
    "encode_downsample_rate": 1920,
    "decode_upsample_rate": 1920,
    "encoder_config": _ENCODER,
    "decoder_config": _DECODER,
}
_SMALL_STACK = {"num_hidden_layers": 2, "num_attention_heads": 2, "num_key_value_heads": 2, "head_dim": 16}
SMALL = FULL | {
    "encoder_config": _ENCODER
    | _SMALL_STACK
    | {"num_filters": 4, "hidden_size": 32, "intermediate_size": 40, "upsample_groups": 32}
    | {"codebook_dim": 8, "vector_quantization_hidden_dimension": 8, "num_quantizers": 18},
    "decoder_config": _DECODER
    | _SMALL_STACK
    | {"codebook_dim": 16, "latent_dim": 40, "hidden_size": 24, "intermediate_size": 56, "decoder_dim": 128},
}
PREPROCESSOR = {
    "feature_extractor_type": "EncodecFeatureExtractor",
    "feature_size": 1,
    "sampling_rate": 24000,
    "padding_side": "right",
    "padding_value": 0.0,
    "return_attention_mask": True,
}


def draw(config: Mapping[str, Any], init: Initializer) -> Tensors:
    _encoder(init, config["encoder_config"])
    _encoder_codebooks(init, config["encoder_config"])
    _decoder_frames(init, config["decoder_config"])
    _decoder_waveform(init, config["decoder_config"])
    return init.tensors


def _conv(init: Initializer, name: str, outputs: int, inputs: int, kernel: int, gain: float = 1) -> None:
    init.linear(f"{name}.conv", outputs, inputs, kernel, bias=True, gain=gain)


def _transposed(init: Initializer, name: str, inputs: int, outputs: int, kernel: int, stride: int) -> None:
    init.normal(f"{name}.conv.weight", inputs, outputs, kernel, std=0.7 * (inputs * kernel / stride) ** -0.5)
    init.normal(f"{name}.conv.bias", outputs, std=0.1)


def _layer_scales(init: Initializer, layer: str, width: int) -> None:
    for branch in ("self_attn", "mlp"):
        init.normal(f"{layer}.{branch}_layer_scale.scale", width, mean=0.5, std=0.1)


def _codebook(init: Initializer, sums: str, size: int, width: int, std: float) -> None:
    """A code's vector is stored as a sum and a count."""
    usage = init.normal(f"{sums.rpartition('.')[0]}.cluster_usage", size, std=0.5).exp_()
    init.normal(sums, size, width, std=std).mul_(usage[:, None])


def _snake(init: Initializer, name: str, width: int) -> None:
    init.normal(f"{name}.alpha", width, std=0.3)
    init.normal(f"{name}.beta", width, mean=0.7, std=0.3)


def _encoder(init: Initializer, config: Mapping[str, Any]) -> None:
    name, channels, width = "encoder.encoder.layers", config["num_filters"], config["hidden_size"]
    _conv(init, f"{name}.0", channels, 1, config["kernel_size"])
    init.tensors[f"{name}.0.conv.weight"] *= 15  # speech is far quieter than 1
    for stage, ratio in enumerate(reversed(config["upsampling_ratios"])):
        _conv(
            init, f"{name}.{3 * stage + 1}.block.1", channels // 2, channels, config["residual_kernel_size"]
        )
        _conv(init, f"{name}.{3 * stage + 1}.block.3", channels, channels // 2, 1)
        _conv(init, f"{name}.{3 * stage + 3}", 2 * channels, channels, 2 * ratio)
        channels *= 2
    _conv(init, f"{name}.{3 * stage + 5}", width, channels, config["last_kernel_size"])
    for layer in (f"encoder.encoder_transformer.layers.{n}" for n in range(config["num_hidden_layers"])):
        init.attention(f"{layer}.self_attn", config, gain=1)
        init.linear(f"{layer}.mlp.fc1", config["intermediate_size"], width)
        init.linear(f"{layer}.mlp.fc2", width, config["intermediate_size"])
        init.norm(f"{layer}.input_layernorm", width, bias=True)
        init.norm(f"{layer}.post_attention_layernorm", width, bias=True)
        _layer_scales(init, layer, width)
    init.linear("encoder.downsample.conv", width, width, 4)


def _encoder_codebooks(init: Initializer, config: Mapping[str, Any]) -> None:
    width, inner = config["hidden_size"], config["codebook_dim"]
    for kind, books in (("semantic", 1), ("acoustic", config["num_quantizers"] - 1)):
        name = f"encoder.quantizer.{kind}_residual_vector_quantizer"
        init.linear(f"{name}.input_proj", inner, width, 1)
        init.linear(f"{name}.output_proj", width, inner, 1)
        for book in range(books):
            codebook = f"{name}.layers.{book}.codebook"
            _codebook(init, f"{codebook}.embed_sum", config["codebook_size"], inner, std=0.8**book)
            init.normal(f"{codebook}.initialized", 1, mean=1, std=0)


def _decoder_frames(init: Initializer, config: Mapping[str, Any]) -> None:
    """The part that has one row a frame."""
    codes, latent, width = config["codebook_dim"], config["latent_dim"], config["hidden_size"]
    for kind, books in (("first", 1), ("rest", config["num_quantizers"] - 1)):
        name = f"decoder.quantizer.rvq_{kind}"
        init.linear(f"{name}.input_proj", codes // 2, codes, 1)
        init.linear(f"{name}.output_proj", codes, codes // 2, 1, gain=0.7)
        for book in range(books):
            sums = f"{name}.vq.layers.{book}._codebook.embedding_sum"
            _codebook(init, sums, config["codebook_size"], codes // 2, std=books**-0.5)
    _conv(init, "decoder.pre_conv", latent, codes, 3)
    name = "decoder.pre_transformer"
    init.linear(f"{name}.input_proj", width, latent, bias=True)
    for layer in (f"{name}.layers.{number}" for number in range(config["num_hidden_layers"])):
        init.llama_layer(layer, config, gain=2 * config["num_hidden_layers"] ** -0.5)
        _layer_scales(init, layer, width)
    init.norm(f"{name}.norm", width)
    init.linear(f"{name}.output_proj", latent, width, bias=True)


def _decoder_waveform(init: Initializer, config: Mapping[str, Any]) -> None:
    latent, channels = config["latent_dim"], config["decoder_dim"]
    for stage, ratio in enumerate(config["upsampling_ratios"]):
        name = f"decoder.upsample.{stage}"
        _transposed(init, f"{name}.0", latent, latent, ratio, ratio)
        _conv(init, f"{name}.1.dwconv", latent, 1, 7)
        init.norm(f"{name}.1.norm", latent, bias=True)
        init.linear(f"{name}.1.pwconv1", 4 * latent, latent, bias=True)
        init.linear(f"{name}.1.pwconv2", latent, 4 * latent, bias=True)
        init.normal(f"{name}.1.gamma", latent, mean=0.8, std=0.1)
    _conv(init, "decoder.decoder.0", channels, latent, 7)
    for stage, rate in enumerate(config["upsample_rates"], 1):
        name = f"decoder.decoder.{stage}.block"
        _snake(init, f"{name}.0", channels)
        _transposed(init, f"{name}.1", channels, channels // 2, 2 * rate, rate)
        channels //= 2
        for unit in (f"{name}.{number}" for number in (2, 3, 4)):
            _snake(init, f"{unit}.act1", channels)
            _conv(init, f"{unit}.conv1", channels, channels, 7)
            _snake(init, f"{unit}.act2", channels)
            _conv(init, f"{unit}.conv2", channels, channels, 1, gain=0.4)
    _snake(init, f"decoder.decoder.{stage + 1}", channels)
    _conv(init, f"decoder.decoder.{stage + 2}", 1, channels, 7, gain=0.1)  # so that few samples clip
