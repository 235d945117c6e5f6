"""The language model's configuration and tensors."""

from collections.abc import Mapping
from typing import Any

from random_weights.initializer import Initializer, Tensors

FULL = {
    "architectures": ["MiMoAudioModel"],
    "model_type": "qwen2",
    "vocab_size": 151680,
    "tie_word_embeddings": False,
    "hidden_size": 4096,
    "num_hidden_layers": 36,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "head_dim": 128,
    "intermediate_size": 11008,
    "max_position_embeddings": 8192,
    "hidden_act": "silu",
    "rope_theta": 640000,
    "rms_norm_eps": 1e-6,
    "group_size": 4,
    "audio_channels": 8,
    "speech_vocab_size": "1025-1025-129-129-129-129-129-129",
    "speech_zeroemb_idx": "1024-1024-128-128-128-128-128-128",
    "delay_pattern": "0-1-2-3-4-5-6-7",
    "local_dim": 1024,
    "local_layers": 16,
    "local_attn_heads": 64,
    "local_ffn_dim": 4096,
    "input_local_dim": 1024,
    "input_local_layers": 6,
    "input_full_attention": True,
}
# No two sizes agree where they need not, so that code which takes one for another fails.
SMALL = FULL | {
    "vocab_size": 840,
    "hidden_size": 96,
    "num_hidden_layers": 3,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 32,
    "intermediate_size": 160,
    "max_position_embeddings": 512,
    "local_dim": 32,
    "local_layers": 2,
    "local_attn_heads": 2,
    "local_ffn_dim": 80,
    "input_local_dim": 64,
    "input_local_layers": 2,
}
SPECIAL_TOKENS = [
    f"<|{name}|>"
    for name in (
        *("endoftext", "im_start", "im_end"),
        *(f"reserved_{number}" for number in range(19)),
        *("sosp", "eosp", "empty", "Human", "SpeechLM", "sostm", "eostm", "eot"),
    )
]
UNUSED_ROWS = 8  # of the embedding, after the special tokens
_LOGITS = 3  # their standard deviation


def draw(config: Mapping[str, Any], init: Initializer) -> Tensors:
    width, local, inner = config["hidden_size"], config["local_dim"], config["input_local_dim"]
    queries, keys = (config["head_dim"] * config[f"num_{kind}_heads"] for kind in ("attention", "key_value"))
    _stack(init, "model", config["num_hidden_layers"], width, queries, keys, config["intermediate_size"])
    _stack(init, "local_transformer", config["local_layers"], local, local, local, config["local_ffn_dim"])
    _stack(init, "input_local_transformer", config["input_local_layers"], inner, inner, inner, 4 * inner)

    init.normal("model.embed_tokens.weight", config["vocab_size"], width)
    init.linear("lm_head", config["vocab_size"], width, gain=_LOGITS)
    sizes = [int(size) for size in config["speech_vocab_size"].split("-")]
    for channel, size in enumerate(sizes):
        init.normal(f"speech_embeddings.{channel}.weight", size, inner, std=len(sizes) ** -0.5)
        init.linear(f"local_transformer_lm_heads.{channel}", size, local, gain=_LOGITS)
    init.linear("speech_group_downcast", width, config["group_size"] * inner)
    init.linear("hidden_states_downcast", local, width)
    if inner != local:
        init.linear("speech_embeddings_to_local", local, inner)
    return init.tensors


def _stack(init: Initializer, name: str, layers: int, width: int, queries: int, keys: int, ffn: int) -> None:
    gain = layers**-0.5  # all the layers together add about as much as the input holds
    for layer in (f"{name}.layers.{number}" for number in range(layers)):
        init.linear(f"{layer}.self_attn.q_proj", queries, width, bias=True, gain=2)  # sharp attention
        init.linear(f"{layer}.self_attn.k_proj", keys, width, bias=True)
        init.linear(f"{layer}.self_attn.v_proj", keys, width, bias=True)
        init.linear(f"{layer}.self_attn.o_proj", width, queries, gain=1.5 * gain)
        init.linear(f"{layer}.mlp.gate_proj", ffn, width)
        init.linear(f"{layer}.mlp.up_proj", ffn, width)
        init.linear(f"{layer}.mlp.down_proj", width, ffn, gain=gain)
        init.norm(f"{layer}.input_layernorm", width)
        init.norm(f"{layer}.post_attention_layernorm", width)
    init.norm(f"{name}.norm", width)
