"""Real inputs for each stage, and what they show about half precision. This runs in the caller."""

from tritone.audio.compare import decibels
from tritone.core import tensors
from tritone.core.tensors import Tensors
from tritone.families.base import Call, Comparison
from tritone.voices.inputs import DEFAULT_VOICE

_LEAST_DECIBELS = 20  # between what rounding to bfloat16 gives on random weights, and what other codes do


def stage_inputs(call: Call, request: Tensors) -> dict[str, Tensors]:
    """Each stage's inputs are what the stages before it give, so they fit the server's checkpoint."""
    named = tensors.pick(request, ["voice", "reference_audio"]) or DEFAULT_VOICE
    found = call("qwen3_conditioning", named)
    voice = tensors.pick(found, ["speaker_embedding", "reference_codes", "reference_text"])
    job = tensors.pick(request, ["text", "min_tokens", "max_tokens", "seed"])
    job |= voice or {"voice": found["preset"]}
    codes = call("qwen3_talker", job)["tokens"]
    return {"qwen3_conditioning": named, "qwen3_talker": job, "qwen3_codec": {"codes": codes}}


def compare(served: Call, exact: Call, request: Tensors) -> list[Comparison]:
    """The talker gives only codes, which one rounding can change, so only a listener can judge it."""
    codes = stage_inputs(served, request)["qwen3_codec"]
    audio, expected = (call("qwen3_codec", codes)["audio"] for call in (served, exact))
    return [Comparison("qwen3_codec", "SNR in dB", decibels(audio, expected), _LEAST_DECIBELS)]
