"""The talker's sizes, special ids, speakers and default sampling settings."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from tritone.checkpoints import hub
from tritone.core.errors import CheckpointError
from tritone.nn.heads import Heads, Stack

BASE, CUSTOM_VOICE, VOICE_DESIGN = KINDS = "base", "custom_voice", "voice_design"
# Settings that would change the arithmetic, each with the value that is implemented.
_FIXED = {"hidden_act": "silu", "use_sliding_window": False, "attention_bias": False, "rope_type": "default"}
_SAMPLING = {"temperature": 0.9, "top_k": 50, "top_p": 1.0}


class TextIds(NamedTuple):
    pad: int
    bos: int
    eos: int


class CodecIds(NamedTuple):
    """Entries of the talker's codec vocabulary that are not codes."""

    pad: int
    bos: int
    eos: int
    think: int
    nothink: int
    think_bos: int
    think_eos: int


class Defaults(NamedTuple):
    temperature: float
    top_k: int
    top_p: float


@dataclass(frozen=True)
class Config:
    kind: str  # one of KINDS
    takes_instruction: bool
    talker: Stack
    predictor: Stack
    text_vocab: int
    text_width: int
    vocab: int  # of a frame's first code: `codebook_size` codes, and then the special ids
    codebooks: int
    codebook_size: int
    text_ids: TextIds
    codec_ids: CodecIds
    languages: Mapping[str, int]  # by English name, in lower case; dialects too
    speakers: Mapping[str, int]  # the presets, in lower case
    dialects: Mapping[str, str]  # of the speakers that have one
    talker_sampling: Defaults
    predictor_sampling: Defaults
    repetition_penalty: float


def read_config(folder: Path) -> Config:
    raw = hub.read_json(path := folder / "config.json")
    if raw.get("model_type") != "qwen3_tts":
        raise CheckpointError(f"{path} does not describe Qwen3-TTS")
    if raw.get("tokenizer_type") != "qwen3_tts_tokenizer_12hz":
        raise CheckpointError(f"{path} is not for the 12Hz codec, which is the only one that is supported")
    generation = hub.read_json(file) if (file := folder / "generation_config.json").exists() else {}
    try:
        return _config(raw, generation)
    except KeyError as error:
        raise CheckpointError(f"{path} lacks {error}") from None
    except (ValueError, TypeError, AttributeError) as error:
        raise CheckpointError(f"{path} cannot be used: {error}") from None


def _config(raw: dict[str, Any], generation: dict[str, Any]) -> Config:
    talker, kind = raw["talker_config"], raw["tts_model_type"]
    predictor, codebooks = talker["code_predictor_config"], talker["num_code_groups"]
    if kind not in KINDS:
        raise ValueError(f"tts_model_type must be one of {', '.join(KINDS)}")

    def by_name(name: str) -> dict[str, Any]:
        return {key.lower(): value for key, value in (talker.get(name) or {}).items() if value is not False}

    def defaults(prefix: str, samples: str) -> Defaults:
        given = Defaults(*(generation.get(prefix + name, value) for name, value in _SAMPLING.items()))
        return given if generation.get(samples, True) else given._replace(temperature=0)

    return Config(
        kind=kind,
        takes_instruction=kind == VOICE_DESIGN or (kind == CUSTOM_VOICE and raw["tts_model_size"] != "0b6"),
        talker=_stack(talker, talker["max_position_embeddings"]),
        predictor=_stack(predictor, codebooks),
        text_vocab=talker["text_vocab_size"],
        text_width=talker["text_hidden_size"],
        vocab=talker["vocab_size"],
        codebooks=codebooks,
        codebook_size=predictor["vocab_size"],
        text_ids=TextIds(*(raw[f"tts_{name}_token_id"] for name in TextIds._fields)),
        codec_ids=CodecIds(
            *(talker["codec_eos_token_id" if n == "eos" else f"codec_{n}_id"] for n in CodecIds._fields)
        ),
        languages=by_name("codec_language_id"),
        speakers=by_name("spk_id"),
        dialects=by_name("spk_is_dialect"),
        talker_sampling=defaults("", "do_sample"),
        predictor_sampling=defaults("subtalker_", "subtalker_dosample"),
        repetition_penalty=generation.get("repetition_penalty", 1.05),
    )


def _stack(raw: dict[str, Any], positions: int) -> Stack:
    """The talker's multimodal RoPE has the same position on all three axes, so it is plain RoPE."""
    raw = raw | (raw.get("rope_parameters") or raw.get("rope_scaling") or {})
    for name, value in _FIXED.items():
        if raw.get(name, value) != value:
            raise ValueError(f"{name} must be {value!r}")
    counts = raw["num_attention_heads"], raw["num_key_value_heads"]
    heads = Heads(*counts, raw["head_dim"], float(raw["rope_theta"]), positions)
    layers, width, inner = raw["num_hidden_layers"], raw["hidden_size"], raw["intermediate_size"]
    return Stack(layers, width, heads, inner, raw["rms_norm_eps"], qkv_bias=False)
