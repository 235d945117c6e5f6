"""Real inputs for each stage, and what they show about half precision. This runs in the caller."""

import numpy as np

from tritone.audio.compare import decibels
from tritone.core import tensors
from tritone.core.tensors import Tensors
from tritone.families.base import Call, Comparison

# Far from both what rounding gives (a cosine of 0.9999, 60 dB) and what another text does (12 dB).
_LEAST_COSINE, _LEAST_DECIBELS = 0.99, 30


def stage_inputs(call: Call, request: Tensors) -> dict[str, Tensors]:
    """Each stage's inputs are what the stages before it give, so they fit the server's checkpoint."""
    text = tensors.pick(request, ["text"])
    named = tensors.pick(request, ["voice", "reference_audio"]) or {"voice": tensors.of_strings([""])}
    voice = call("xtts_conditioning", named)
    prompt = tensors.pick(call("xtts_text", text) | voice, ["text_tokens", "text_lengths", "gpt_cond_latent"])
    job = prompt | tensors.pick(request, ["min_tokens", "max_tokens", "seed"])
    made = call("xtts_gpt", job)
    return {
        "xtts_text": text,
        "xtts_conditioning": named,
        "xtts_gpt": job,
        "xtts_latents": prompt | tensors.pick(made, ["tokens", "lengths"]),
        "xtts_vocoder": tensors.pick(made | voice, ["latents", "lengths", "speaker_embedding"]),
    }


def compare(served: Call, exact: Call, request: Tensors) -> list[Comparison]:
    """The engine cannot be forced to given tokens, so float32 is forced to the engine's."""
    inputs = stage_inputs(served, request)
    forced, generated = inputs["xtts_latents"], inputs["xtts_vocoder"]
    latents = exact("xtts_latents", forced)["latents"]
    audio, expected = (call("xtts_vocoder", generated)["audio"] for call in (served, exact))
    return [
        Comparison("xtts_gpt", "least cosine", _least_cosine(generated["latents"], latents), _LEAST_COSINE),
        Comparison(
            "xtts_latents",
            "least cosine",
            _least_cosine(served("xtts_latents", forced)["latents"], latents),
            _LEAST_COSINE,
        ),
        Comparison("xtts_vocoder", "SNR in dB", decibels(audio, expected), _LEAST_DECIBELS),
    ]


def _least_cosine(rows: tensors.Array, others: tensors.Array) -> float:
    lengths = np.linalg.norm(rows, axis=1) * np.linalg.norm(others, axis=1)
    return float(np.min(np.vecdot(rows, others) / lengths))
