"""The configuration and tensors of the talker and its code predictor."""

from collections.abc import Mapping
from typing import Any

from random_weights.initializer import Initializer

_LANGUAGES = {
    "english": 2050,
    "german": 2053,
    "spanish": 2054,
    "chinese": 2055,
    "japanese": 2058,
    "french": 2061,
    "korean": 2064,
    "russian": 2069,
    "italian": 2070,
    "portuguese": 2071,
}
_DIALECTS = {"sichuan_dialect": 2062, "beijing_dialect": 2074}
_SPEAKERS = {
    "serena": 3066,
    "vivian": 3065,
    "uncle_fu": 3010,
    "ryan": 3061,
    "aiden": 2861,
    "ono_anna": 2873,
    "sohee": 2864,
    "eric": 2875,
    "dylan": 2878,
}
_STACK: dict[str, Any] = {
    "hidden_size": 1024,
    "intermediate_size": 3072,
    "num_attention_heads": 16,
    "num_key_value_heads": 8,
    "head_dim": 128,
    "hidden_act": "silu",
    "attention_bias": False,
    "rope_theta": 1000000,
    "rms_norm_eps": 1e-6,
    "max_position_embeddings": 32768,
    "num_code_groups": 16,
    "pad_token_id": None,
}
_PREDICTOR = _STACK | {"num_hidden_layers": 5, "vocab_size": 2048, "rope_scaling": None}
_ROPE = {"rope_type": "default", "type": "default", "interleaved": True}

FULL_0B6 = _STACK | {
    "num_hidden_layers": 28,
    "vocab_size": 3072,
    "text_vocab_size": 151936,
    "text_hidden_size": 2048,
    "rope_scaling": _ROPE | {"mrope_section": [24, 20, 20]},
    "codec_pad_id": 2148,
    "codec_bos_id": 2149,
    "codec_eos_token_id": 2150,
    "codec_think_id": 2154,
    "codec_nothink_id": 2155,
    "codec_think_bos_id": 2156,
    "codec_think_eos_id": 2157,
    "code_predictor_config": _PREDICTOR,
}
FULL_1B7 = FULL_0B6 | {"hidden_size": 2048, "intermediate_size": 6144}

# No two sizes agree where they need not, so that code which takes one for another fails.
_SMALL_HEADS = {"num_attention_heads": 4, "num_key_value_heads": 2, "head_dim": 32}
_SMALL_PREDICTOR = (
    _PREDICTOR | _SMALL_HEADS | {"hidden_size": 64, "intermediate_size": 80, "num_hidden_layers": 2}
)
SMALL = FULL_0B6 | {
    **_SMALL_HEADS,
    "hidden_size": 96,
    "intermediate_size": 160,
    "num_hidden_layers": 3,
    "text_vocab_size": 1200,
    "text_hidden_size": 48,
    "rope_scaling": _ROPE | {"mrope_section": [6, 5, 5]},
    "code_predictor_config": _SMALL_PREDICTOR,
}
SMALL_UNPROJECTED = SMALL | {"hidden_size": 64}
_LOGITS = 3  # their standard deviation


def voices(kind: str) -> dict[str, Any]:
    """The part of the config that names languages and preset speakers."""
    if kind != "custom_voice":
        return {"codec_language_id": _LANGUAGES, "spk_id": {}, "spk_is_dialect": {}}
    dialects = dict.fromkeys(_SPEAKERS, False) | {"eric": "sichuan_dialect", "dylan": "beijing_dialect"}
    return {"codec_language_id": _LANGUAGES | _DIALECTS, "spk_id": _SPEAKERS, "spk_is_dialect": dialects}


def draw(config: Mapping[str, Any], init: Initializer, stop_gain: float) -> None:
    width, text_width, groups = config["hidden_size"], config["text_hidden_size"], config["num_code_groups"]
    _stack(init, "talker.model", config)
    init.normal("talker.model.text_embedding.weight", config["text_vocab_size"], text_width)
    init.linear("talker.text_projection.linear_fc1", text_width, text_width, bias=True)
    init.linear("talker.text_projection.linear_fc2", width, text_width, bias=True)
    init.normal("talker.model.codec_embedding.weight", config["vocab_size"], width, std=0.5)
    init.linear("talker.codec_head", config["vocab_size"], width, gain=_LOGITS)
    init.tensors["talker.codec_head.weight"][config["codec_eos_token_id"]] *= stop_gain

    predictor, name = config["code_predictor_config"], "talker.code_predictor"
    _stack(init, f"{name}.model", predictor)
    for group in range(groups - 1):
        init.normal(f"{name}.model.codec_embedding.{group}.weight", predictor["vocab_size"], width, std=0.5)
        init.linear(
            f"{name}.lm_head.{group}", predictor["vocab_size"], predictor["hidden_size"], gain=_LOGITS
        )
    if predictor["hidden_size"] != width:
        init.linear(f"{name}.small_to_mtp_projection", predictor["hidden_size"], width, bias=True)


def _stack(init: Initializer, name: str, config: Mapping[str, Any]) -> None:
    layers = config["num_hidden_layers"]
    for layer in (f"{name}.layers.{number}" for number in range(layers)):
        init.llama_layer(layer, config, gain=2 * layers**-0.5)
        init.normal(f"{layer}.self_attn.q_norm.weight", config["head_dim"], mean=1.5, std=0.2)
        init.norm(f"{layer}.self_attn.k_norm", config["head_dim"])
    init.norm(f"{name}.norm", config["hidden_size"])
