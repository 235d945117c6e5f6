"""A checkpoint's sizes and default settings."""

from dataclasses import MISSING, dataclass, fields
from typing import Any

from tritone.checkpoints.hub import read_json
from tritone.core.errors import CheckpointError
from tritone.families.xtts.checkpoint.files import Files


@dataclass(frozen=True)
class Config:
    layers: int
    width: int
    heads: int
    audio_vocab: int
    start_audio: int
    stop_audio: int
    max_text_tokens: int  # in one segment, without its start and stop tokens
    max_audio_tokens: int
    frames_per_token: float  # at the input sample rate
    rate_ratio: float  # the output sample rate over the input's
    sample_rate: int
    # What a request gets unless it says otherwise. These values are those of the published model.
    temperature: float = 0.75
    top_k: int = 50
    top_p: float = 0.85
    repetition_penalty: float = 5.0
    gpt_cond_len: int = 30
    gpt_cond_chunk_len: int = 4
    max_ref_len: int = 30
    sound_norm_refs: bool = False


_DEFAULTED = {field.name for field in fields(Config) if field.default is not MISSING}


def read_config(files: Files) -> Config:
    raw = read_json(files.config)
    args = _from_auralis(raw) if "gpt_config" in raw else raw.get("model_args", {})
    if args.get("gpt_use_perceiver_resampler") is False:
        raise CheckpointError(f"{files.config} describes XTTS-v1, which is not supported")
    try:
        return Config(
            layers=args["gpt_layers"],
            width=args["gpt_n_model_channels"],
            heads=args["gpt_n_heads"],
            audio_vocab=args["gpt_num_audio_tokens"],
            start_audio=args["gpt_start_audio_token"],
            stop_audio=args["gpt_stop_audio_token"],
            max_text_tokens=args["gpt_max_text_tokens"] - 1,
            max_audio_tokens=args["gpt_max_audio_tokens"] - 3,
            frames_per_token=args["gpt_code_stride_len"] / args["output_hop_length"],
            rate_ratio=args["output_sample_rate"] / args["input_sample_rate"],
            sample_rate=args["output_sample_rate"],
            **{name: value for name, value in raw.items() if name in _DEFAULTED},
        )
    except KeyError as error:
        raise CheckpointError(f"{files.config} is not an XTTS configuration: it lacks {error}") from None


def _from_auralis(raw: dict[str, Any]) -> dict[str, Any]:
    renamed = {
        "num_hidden_layers": "layers",
        "hidden_size": "n_model_channels",
        "num_attention_heads": "n_heads",
    }
    return {f"gpt_{renamed.get(name, name)}": value for name, value in raw["gpt_config"].items()} | raw
