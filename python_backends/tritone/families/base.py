"""What a family's `spec.py` declares. The launcher, the export, the gateway and the command know no more."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple, Self

from tritone.checkpoints import hub
from tritone.core.tensors import Tensors
from tritone.engine.types import EngineSpec

# Each process that touches the GPU costs over 500 MB, as tritonserver itself does for a KIND_GPU instance.
ON_CPU, ON_OWN_GPU = "kind: KIND_CPU count: 1", "kind: KIND_MODEL count: 1"
OPENAI_MODELS = ("tts-1", "tts-1-hd", "gpt-4o-mini-tts")


def shipped_repository() -> Path:
    package = Path(__file__).resolve().parents[1]
    installed = package / "model_repository"
    return installed if installed.is_dir() else package.parents[1] / "model_repository"


@dataclass(frozen=True)
class CheckpointOption:
    """The parameter `bart_model` is also the variable TRITONE_BART_MODEL and the flag --bart-model."""

    parameter: str
    help: str
    fetch: Callable[[str | None], str]  # downloads and checks it, and returns what a server is given
    name: Callable[[str | None], str]  # the same for an export, which another machine opens: no download
    fits_cpu: Callable[[str], bool] = lambda _: False  # whether what `fetch` gave is quick without a GPU

    @property
    def variable(self) -> str:
        return f"TRITONE_{self.parameter.upper()}"

    @property
    def flag(self) -> str:
        return f"--{self.parameter.replace('_', '-')}"

    @classmethod
    def of_transformers(cls, parameter: str, what: str, module: str, published: str) -> Self:
        """For a checkpoint in the layout of `transformers`, which `Checkpoint` of `module` opens."""

        def fetch(ref: str | None) -> str:
            return str(import_module(module).Checkpoint(ref or published).ref)

        def name(ref: str | None) -> str:
            if hub.is_hub_id(ref := ref or published):
                return ref
            # With the client alone, only the files' presence can be checked.
            return fetch(ref) if find_spec("vllm") else str(hub.fetch_transformers(ref))

        return cls(parameter, f"{what}: a folder or hub id ({published})", fetch, name)


@dataclass(frozen=True)
class Option:
    """An input that only some families' entry models have. The gateway takes it as a field."""

    name: str
    kind: type
    help: str = ""  # with this, it is also a flag of `speak` and `bench`
    fields: tuple[str, ...] = ()  # what the gateway's clients call it, if not by its name


@dataclass(frozen=True)
class Speech:
    """The abilities of a family that speaks. Its entry models are `<name>` and `<name>_stream`.

    They take at least `text`, `voice`, `language`, `seed` and `max_tokens`.
    """

    stages: tuple[str, ...]  # the models that they call
    options: tuple[Option, ...] = ()
    aliases: tuple[str, ...] = ()  # for the gateway to list; the first family with any takes unknown names
    languages: tuple[str, ...] = ()  # codes for the gateway to list; without them it asks `<name>_text`
    cloning: bool = False  # from `reference_audio`
    named_voices: bool = False
    voice_store: bool = False  # `<name>_voices` stores voices, and `<name>_conditioning` gives one as tensors
    coqui_latents: bool = False  # those tensors are the ones that Coqui's clients send
    invents_voices: bool = False  # it speaks even with no voice given and none built in
    text_in_pieces: bool = False  # through `<name>_live`
    speed: bool = False
    pronunciations: bool = False
    transcription: bool = False
    word_stages: tuple[str, ...] = ()  # also called for `word_timestamps`; without them, times are estimates


@dataclass(frozen=True)
class Summaries:
    """The abilities of a family that summarises. Its entry models are `<name>` and `<name>_stream`."""

    spoken: str  # the model that says a summary, in a voice of the default family


@dataclass(frozen=True)
class SmallProfile:
    """What `tritone serve --profile small` changes."""

    groups: Mapping[str, str] = field(default_factory=dict)  # a model's `instance_group`
    variables: Mapping[str, object] = field(default_factory=dict)
    omits: tuple[str, ...] = ()
    advised_below_gb: int = 0  # an estimate of the GPU memory that the family wants without this profile


Call = Callable[[str, Tensors], Tensors]  # sends inputs to a server's model, and returns its outputs


class Comparison(NamedTuple):
    stage: str
    measure: str
    value: float
    least: float  # that passes


@dataclass(frozen=True)
class Samples:
    """How `tritone perf-analyzer` and `tritone check` call single stages, given an entry model's request."""

    stage_inputs: Callable[[Call, Tensors], Mapping[str, Tensors]]
    compare: Callable[[Call, Call, Tensors], list[Comparison]]  # the stages as served, with float32's
    compared: tuple[str, ...]  # the stages that `compare` calls in float32
    dtype: str = "float16"  # theirs on a GPU


@dataclass(frozen=True)
class Family:
    name: str
    title: str  # as messages call it
    models: tuple[str, ...]  # folders of `repository`
    checkpoints: tuple[CheckpointOption, ...]
    engine: EngineSpec
    speech: Speech | None = None
    summaries: Summaries | None = None
    default: bool = False  # on unless others are named
    repository: Path = field(default_factory=shipped_repository)
    needs: Mapping[str, str] = field(default_factory=dict)  # a model, and another family that it needs
    small: SmallProfile = field(default_factory=SmallProfile)
    # Variables that make room for this family on a GPU, by the other family that is on beside it.
    beside: Mapping[str, Mapping[str, object]] = field(default_factory=dict)
    samples: Samples | None = None

    @property
    def entry_models(self) -> tuple[str, str]:
        return self.name, f"{self.name}_stream"
