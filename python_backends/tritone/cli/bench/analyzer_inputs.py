"""Requests in the form of perf_analyzer's --input-data."""

import base64
import itertools
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tritonclient.utils import serialize_byte_tensor

from tritone.cli import stage_calls
from tritone.cli.bench import workload
from tritone.core.errors import InvalidArgumentError
from tritone.core.tensors import Array, Tensors
from tritone.families.base import Call, Family

_ARTICLE_SENTENCES = 20


def requests(
    family: Family,
    model: str,
    call: Call,
    texts: Sequence[str],
    voices: Sequence[str | bytes],
    tokens_per_character: float | None,
) -> list[Tensors]:
    """One for each text. `model` is without its prefix."""
    found = []
    for text, voice in zip(texts, itertools.cycle(voices)):
        request = stage_calls.as_tensors(text=text) | stage_calls.voice_input(voice)
        if tokens_per_character:
            count = max(1, round(tokens_per_character * len(text)))
            request |= stage_calls.as_tensors(min_tokens=count, max_tokens=count)
        if model not in _text_models(family):
            stages = family.samples.stage_inputs(call, request) if family.samples else {}
            if model not in stages:
                others = ", ".join([*_text_models(family), *stages])
                raise InvalidArgumentError(f"Tritone can write inputs for {others}, but not for {model}")
            request = stages[model]
        found.append(request)
    return found


def built_in_texts(family: Family) -> list[str]:
    """Sentences for a family that speaks, and otherwise articles."""
    sentences = workload.sentences()
    chosen = sentences[::197]
    if family.speech:
        return chosen
    return [" ".join(sentences[first::151][:_ARTICLE_SENTENCES]) for first in range(len(chosen))]


def write(file: Path, requests: Sequence[Tensors]) -> None:
    data = [{name: _entry(array) for name, array in request.items()} for request in requests]
    file.write_text(json.dumps({"data": data}), encoding="utf-8")


def _text_models(family: Family) -> list[str]:
    return [*family.entry_models, *(model for model in family.models if model == f"{family.name}_ensemble")]


def _entry(array: Array) -> dict[str, Any]:
    data = serialize_byte_tensor(array).item() if array.dtype == object else array.tobytes()
    return {"content": {"b64": base64.b64encode(data).decode()}, "shape": array.shape}
