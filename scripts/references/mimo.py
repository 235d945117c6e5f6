"""MiMo-Audio's reference code, in this process."""

import importlib
import json
import sys
import types
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tokenizers import Tokenizer

from references.loading import built, packages
from tritone.core.tensors import Array


def _imported(package: str, folder: str, module: str) -> Any:
    """A module of a folder, without whatever the packages around it would import."""
    if package not in sys.modules:
        sys.modules[package] = types.ModuleType(package)
        sys.modules[package].__path__ = [str(packages("mimo") / folder)]
    return importlib.import_module(f"{package}.{module}")


def lm_code(module: str = "modeling_mimo_audio") -> Any:
    """It has `MiMoSampler` and `MiMoStopper`. The module `process_speechdata` lays out prompts."""
    return _imported("mimo_audio", "mimo_audio", module)


def codec_code() -> Any:
    return _imported("mimo_codec", "vllm_omni/model_executor/models/mimo_audio", "modeling_audio_tokenizer")


class _TorchSummingIn:
    """The reference sums speech embeddings in `torch.bfloat16`, whatever the model's type."""

    def __init__(self, dtype: torch.dtype) -> None:
        self.bfloat16 = dtype

    def __getattr__(self, name: str) -> Any:
        return getattr(torch, name)


def reference_lm(folder: Path, dtype: torch.dtype = torch.float32, device: str = "cpu") -> Any:
    """`MiMoAudioForCausalLM`, from the folder that `random_weights.write` filled or from its `llm`."""
    from transformers import Qwen2Config

    folder = folder / "llm" if (folder / "llm").is_dir() else folder
    code, tokenizer = lm_code(), Tokenizer.from_file(str(folder / "tokenizer.json"))
    code.torch = _TorchSummingIn(dtype)
    names = ("sosp", "eosp", "sostm", "eostm", "eot", "empty")
    ids = {f"{name}_idx": tokenizer.token_to_id(f"<|{name}|>") for name in names}
    config = Qwen2Config.from_pretrained(folder, attn_implementation="sdpa")

    class Reference(code.MiMoAudioForCausalLM):  # type: ignore[name-defined]
        def _update_model_kwargs_for_generation(self, *args: Any, **kwargs: Any) -> Any:
            """`generate` counts on this, which transformers no longer does. It would repeat the prompt."""
            state = super()._update_model_kwargs_for_generation(*args, **kwargs)
            return state | {"cache_position": state["cache_position"][-1:] + 1}

    return built(lambda: Reference(config, {"model_name_or_path": "", **ids}), folder, dtype, device)


def reference_codec(folder: Path, dtype: torch.dtype = torch.float32, device: str = "cpu") -> Any:
    """`MiMoAudioTokenizer`, from the folder that `random_weights.write` filled or from its `tokenizer`."""
    folder = folder / "tokenizer" if (folder / "tokenizer").is_dir() else folder
    code = codec_code()
    config = code.MiMoAudioTokenizerConfig(**json.loads((folder / "config.json").read_text()))
    return built(lambda: code.MiMoAudioTokenizer(config), folder, dtype, device)


def reference_reply(
    lm: Any,
    prompt: Array,
    max_tokens: int,
    stop_tokens: Iterable[int] = (),
    min_tokens: int = 0,
    text: dict[str, Any] | None = None,
    audio: dict[str, Any] | None = None,
) -> Array:
    """The reference's own `generate`, from and to rows as `mimo_llm` has them.

    `text` and `audio` are sampling settings, such as {"temperature": 0.6}. Without them it is greedy.
    With an audio `top_p` it fails where the empty code alone is left, as it bans that too late.
    """
    from transformers import GenerationConfig

    code, frames, channels = lm_code(), lm.group_size, lm.audio_channels
    rows = torch.as_tensor(np.asarray(prompt), dtype=torch.long)
    codes = rows[:, 1:].reshape(-1, frames, channels)
    codes = torch.where(codes < 0, torch.tensor(lm.speech_empty_ids), codes)
    ids = torch.cat([rows[:, :1, None].expand(-1, frames, 1), codes], 2)
    made = lm.generate(
        ids.reshape(1, -1).to(lm.device),
        GenerationConfig(max_length=len(rows) + max_tokens),
        stopping_criteria=[
            code.MiMoStopper(frames, channels, list(stop_tokens), min_length=len(rows) + min_tokens)
        ],
        global_sampler=code.MiMoSampler(bool(text), **text or {}),
        local_sampler=code.MiMoSampler(bool(audio), **audio or {}),
    )
    made = made.reshape(-1, frames, 1 + channels)[len(rows) :].cpu().numpy().astype(np.int32)
    reply = np.concatenate([made[:, 0, :1], made[:, :, 1:].reshape(len(made), -1)], 1)
    reply[reply[:, 0] != lm.args.empty_idx, 1:] = -1
    return reply


def reference_mel(config: Any) -> Any:
    from torchaudio.transforms import MelSpectrogram

    return MelSpectrogram(
        config.sampling_rate,
        config.nfft,
        config.window_size,
        config.hop_length,
        config.fmin,
        config.fmax,
        n_mels=config.n_mels,
        power=1.0,
    )


@torch.inference_mode()
def reference_codes(codec: Any, samples: Array, channels: int = 8) -> Array:
    """Frames of codes for up to a minute of mono samples at the tokenizer's rate."""
    mel = reference_mel(codec.config)
    rows = mel(torch.as_tensor(samples, dtype=torch.float32)).clamp(min=1e-7).log().T.to(codec.device)
    lengths = torch.tensor([len(rows)], device=codec.device)
    codes, _ = codec.encoder.encode(rows, lengths, return_codes_only=True)
    return codes[:channels].T.cpu().numpy().astype(np.int32)


@torch.inference_mode()
def reference_audio(codec: Any, codes: Array) -> Array:
    """The samples of frames of codes, in one pass."""
    frames = torch.as_tensor(np.asarray(codes), dtype=torch.long, device=codec.device)
    return codec.decode(frames.T).flatten().float().cpu().numpy()
