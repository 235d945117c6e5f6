"""What goes into the engine and what comes out."""

import enum
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from tritone.core.tensors import Array

# A search runs at the narrowest of these widths that holds its beams. Each width has its own CUDA graphs.
BEAM_WIDTHS = (1, 4, 8, 16)
MAX_STOPS = 4
# Of a stream of frames. The first alone tends to be silent, and another frame takes less time than a chunk.
FIRST_CHUNK_FRAMES = 2
MEMORY_SHARE = 0.4  # of a GPU, unless the family says otherwise; the other stages share it
_LEAST_SHARE = 0.25  # on a card so small that `leaves_gib` would leave the engine less

TOKEN_RUNNER = "tritone.engine.runners.tokens.runner:TokenRunner"
BEAM_RUNNER = "tritone.engine.runners.beams.runner:BeamRunner"
CODEBOOK_RUNNER = "tritone.engine.runners.codebooks.runner:CodebookRunner"
FRAME_RUNNER = "tritone.engine.runners.frames.runner:FrameRunner"


@dataclass(frozen=True)
class EngineSpec:
    """A family's engine stage."""

    model: str
    runner: str  # module:class of a `runners.base.Runner`
    parameter: str  # the model parameter that holds the operator's options for vLLM
    options: Mapping[str, object] = field(default_factory=dict)  # and their defaults
    leaves_gib: float = 0  # of its GPU, for the family's other stages and for CUDA itself

    def defaults(self, card: int, usable: int) -> dict[str, object]:
        """`options`, with the share fitted to a card of so many bytes, of which `usable` are ours."""
        share = self.options.get("gpu_memory_utilization", MEMORY_SHARE)
        assert isinstance(share, float)
        room = max(usable - self.leaves_gib * 2**30, _LEAST_SHARE * usable)
        return {**self.options, "gpu_memory_utilization": min(share * usable, room) / card}


@dataclass(frozen=True)
class DecoderSpec:
    """Enough about a decoder to size the engine, and to build it in any worker process."""

    factory: str  # the dotted name of a function (checkpoint, layers) -> (Decoder, its weights)
    checkpoint: str
    layers: int
    width: int
    heads: int
    vocab: int  # tokens that can be sampled
    max_length: int  # the longest prompt plus the longest output; with an encoder, the longest output
    stop_token: int
    penalised: tuple[int, ...] = ()  # tokens that the repetition penalty covers from the start
    max_source: int = 0  # the longest input of the encoder, if there is one


@dataclass(frozen=True)
class Sampling:
    temperature: float  # 0 is greedy
    top_k: int  # 0 keeps every token
    top_p: float
    repetition_penalty: float
    min_tokens: int
    max_tokens: int


@dataclass(frozen=True)
class Job:
    """One sequence to generate."""

    prompt: list[int]
    prefix: Array  # embeddings that stand in for the prompt's first tokens
    sampling: Sampling
    seed: tuple[int, ...]
    prefix_hash: bytes = b""  # jobs with the same one, and the same tokens there, share that KV cache
    first_tokens: int = 0  # how many its first audio needs, if that is less than a step makes
    heads: tuple[tuple[int, int], ...] = ()  # by layer and number; with any, its progress has `attention`

    @property
    def max_tokens(self) -> int:
        return self.sampling.max_tokens


class Stopping(enum.IntEnum):
    """When a search ends, once each beam has a finished sequence: `early_stopping` in transformers."""

    HEURISTIC = 0  # when no running beam would beat one of them at its present length
    EARLY = 1  # at once
    NEVER = 2  # when none could at any length


class Search(NamedTuple):
    """Greedy decoding or beam search. Lengths count the start token, and a forced token of -1 is none."""

    start: int
    stop: int
    max_length: int
    min_length: int = 0
    beams: int = 1
    no_repeat: int = 0  # no run of this many tokens may occur twice
    forced_first: int = -1
    forced_last: int = -1
    length_penalty: float = 1.0
    repetition_penalty: float = 1.0
    stopping: Stopping = Stopping.HEURISTIC

    @property
    def width(self) -> int:
        return next(width for width in BEAM_WIDTHS if width >= self.beams)


@dataclass(frozen=True)
class SearchJob:
    """One source for a model with an encoder. With several beams, the tokens all come at the end."""

    prompt: list[int]
    search: Search

    @property
    def max_tokens(self) -> int:
        """As vLLM counts them: one for each step, which can start a step late and report a step late."""
        return self.search.max_length + 1

    @property
    def entries(self) -> int:
        """The most tokens that it can have in the KV cache."""
        return len(self.prompt) + self.search.width * (self.search.max_length - 1)


@dataclass(frozen=True)
class GroupJob:
    """One sequence for a `GroupDecoder`. A row, here and in its progress, is a token and its codes."""

    rows: Array
    text: Sampling  # its lengths count positions of both kinds
    codes: Sampling
    stops: Sequence[int]
    seed: tuple[int, ...]

    @property
    def prompt(self) -> list[int]:
        return self.rows[:, 0].tolist()

    @property
    def max_tokens(self) -> int:
        return self.text.max_tokens


@dataclass(frozen=True)
class FrameJob:
    """One sequence for a `FrameDecoder`. Its progress is frames, and the stop gives none."""

    rows: Array  # the prompt: for each position a text token, and then its codes or -1
    text: Array  # the token that goes with each generated frame; the last one repeats
    sampling: Sampling  # of a frame's first code; its lengths count frames
    codes: Sampling  # of the others
    seed: tuple[int, ...]
    vector: Array | None = None  # added to the embedding of one row, which is not the last
    vector_at: int = 0
    heads: tuple[tuple[int, int], ...] = ()  # by layer and number; with any, its progress has `attention`
    watched: range = range(0)  # the positions that `attention` covers
    heads_apart: bool = False  # whether a row of it has each head's weights in turn, and not their mean

    @property
    def prompt(self) -> list[int]:
        return self.rows[:, 0].tolist()

    @property
    def max_tokens(self) -> int:
        return self.sampling.max_tokens


AnyJob = Job | SearchJob | GroupJob | FrameJob


class JobWithRetries(NamedTuple):
    """A job, and what to do if it does not stop by itself."""

    job: AnyJob
    guarded: bool = False  # reaching `max_tokens` is a fault, and not the length that the caller wanted
    retries: int = 0  # how many more times it is generated if it does

    def again(self) -> "JobWithRetries":
        """The retry, with a seed derived from this job's."""
        assert isinstance(self.job, Job | FrameJob), "a search would give the same again"
        return JobWithRetries(replace(self.job, seed=(*self.job.seed, 1)), True, self.retries - 1)


class Deadline(NamedTuple):
    at: float  # when a job's first output is needed, by `time.monotonic`
    live: bool = False  # whether a listener hears silence if it is late


class State(enum.IntEnum):
    RUNNING = 0
    STOPPED = 1  # by its stop token
    CAPPED = 2  # by max_tokens
    FAILED = 3  # its activations overflowed
    RESTARTED = 4  # it did not stop, so its tokens so far are discarded, and it is generated again

    @property
    def final(self) -> bool:
        return self not in (State.RUNNING, State.RESTARTED)


class Progress(NamedTuple):
    """A job's new tokens, and for a model that gives them, the hidden state behind each."""

    tokens: Array
    latents: Array | None
    state: State
    queued: float | None = None  # seconds that the job waited for vLLM; only in a traced job's first
    # For each token, the job's heads' mean weight on each prompt token between `prefix` and the last,
    # or on a `FrameJob`'s `watched` positions.
    attention: Array | None = None

    def copy(self) -> "Progress":
        """For keeping. Its arrays are views, which would keep a whole step's or a whole poll's alive."""
        latents = None if self.latents is None else self.latents.copy()
        attention = None if self.attention is None else self.attention.copy()
        return Progress(self.tokens.copy(), latents, self.state, self.queued, attention)


class Report(NamedTuple):
    """What a runner has finished."""

    progress: dict[str, Progress]
    wants_work: bool = True  # whether to schedule a step before asking for the next report
