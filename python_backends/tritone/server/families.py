"""The model families. Each is one entry of FAMILIES, and is off unless it is asked for."""

import argparse
import os
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial

from tritone.errors import InvalidArgumentError, quoted
from tritone.server import choose


@dataclass(frozen=True)
class CheckpointOption:
    """The parameter `bart_model` is also the variable TRITONE_BART_MODEL and the flag --bart-model."""

    parameter: str
    help: str
    fetch: Callable[[str | None], str]  # downloads and checks it, and returns what a server is given
    name: Callable[[str | None], str]  # the same for an export, without a download

    @property
    def variable(self) -> str:
        return f"TRITONE_{self.parameter.upper()}"

    @property
    def flag(self) -> str:
        return f"--{self.parameter.replace('_', '-')}"


@dataclass(frozen=True)
class Family:
    """Its models are the one of its own name and those that start with that and `_`.

    One of them is `<name>_stream`, which the gateway asks whether the family is ready.
    """

    checkpoints: tuple[CheckpointOption, ...]
    engine: str  # the stage that runs vLLM
    small_groups: Mapping[str, str] = field(default_factory=dict)
    small_variables: Mapping[str, object] = field(default_factory=dict)
    small_omits: tuple[str, ...] = ()


def _of_transformers(parameter: str, what: str, package: str, published: str) -> CheckpointOption:
    known = f"tritone.{package}.checkpoint", published
    fetch, name = partial(choose.choose_from, *known), partial(choose.name_from, *known)
    return CheckpointOption(parameter, f"{what}: a folder or hub id ({published})", fetch, name)


# Each process that touches the GPU costs over 500 MB, as tritonserver itself does for a KIND_GPU instance.
_CPU, _OWN_GPU = "kind: KIND_CPU count: 1", "kind: KIND_MODEL count: 1"

FAMILIES = {
    "xtts": Family(
        checkpoints=(
            CheckpointOption(
                "model",
                "nano, or a checkpoint's folder or hub id, such as coqui/XTTS-v2",
                choose.choose_model,
                choose.name_model,
            ),
        ),
        engine="xtts_gpt",
        small_groups={"xtts_conditioning": _CPU, "xtts_gpt": _OWN_GPU, "xtts_vocoder": _OWN_GPU},
        small_variables={
            "TRITONE_VLLM": {
                "max_num_seqs": 24,
                "max_num_batched_tokens": 512,
                "kv_cache_memory_bytes": 600_000_000,
            },
            "TRITONE_MAX_FRAMES": 256,
        },
        small_omits=("xtts_latents", "xtts_ensemble"),
    ),
    "bart": Family(
        checkpoints=(_of_transformers("bart_model", "a BART checkpoint", "bart", "facebook/bart-large-cnn"),),
        engine="bart_generator",
        small_groups={"bart_generator": _OWN_GPU},
        small_variables={"TRITONE_BART_VLLM": {"max_num_seqs": 32, "kv_cache_memory_bytes": 900_000_000}},
    ),
    "mimo": Family(
        checkpoints=(
            _of_transformers(
                "mimo_model", "MiMo-Audio's language model", "mimo", "XiaomiMiMo/MiMo-Audio-7B-Instruct"
            ),
            _of_transformers(
                "mimo_tokenizer",
                "MiMo-Audio's audio tokenizer",
                "mimo.codec",
                "XiaomiMiMo/MiMo-Audio-Tokenizer",
            ),
        ),
        engine="mimo_llm",
        small_groups={"mimo_encoder": _OWN_GPU, "mimo_llm": _OWN_GPU, "mimo_vocoder": _OWN_GPU},
        small_variables={
            "TRITONE_MIMO_VLLM": {"max_num_seqs": 16, "kv_cache_memory_bytes": 2_500_000_000},
            "TRITONE_MIMO_CACHE_FRAMES": 3000,
        },
    ),
}
DEFAULT = ("xtts",)
_JOINT = {"briefing": {"bart", "xtts"}}


def add_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--families",
        metavar="NAME,...",
        default=os.environ.get("TRITONE_FAMILIES") or ",".join(DEFAULT),
        help=f"the model families, among {', '.join(FAMILIES)} ({','.join(DEFAULT)})",
    )


def parse(text: str) -> tuple[str, ...]:
    """The families of a list such as `xtts,bart`, in the table's order."""
    names = [name.strip() for name in text.split(",")]
    if unknown := [name for name in names if name not in FAMILIES]:
        raise InvalidArgumentError(f"{quoted(unknown[0])} is not a model family: {', '.join(FAMILIES)}")
    return tuple(name for name in FAMILIES if name in names)


def needed_by(models: Iterable[str]) -> tuple[str, ...]:
    """The families that must be on for these models to work."""
    names = {name for model in models for name in _JOINT.get(model, [model.partition("_")[0]])}
    return tuple(name for name in FAMILIES if name in names)


def is_on(model: str, families: Collection[str]) -> bool:
    return all(name in families for name in needed_by([model]))


def checkpoints(families: Iterable[str]) -> list[CheckpointOption]:
    return [option for name in families for option in FAMILIES[name].checkpoints]
