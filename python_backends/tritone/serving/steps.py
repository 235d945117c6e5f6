"""What a speech family supplies to the pipeline."""

from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Collection
from typing import Protocol

import numpy as np

from tritone.core import tensors
from tritone.core.tensors import Tensors
from tritone.serving.allowance import Allowance
from tritone.serving.engine_rpc.client import EngineClient
from tritone.serving.engine_rpc.generation import Generation
from tritone.serving.engine_rpc.messages import Shared
from tritone.serving.playback import Playback, Urgency
from tritone.serving.timeline import Chunk
from tritone.text.types import Segment


class SpeechStages(Protocol):
    """A family's stages, as one instance of an entry model calls them."""

    engine: EngineClient
    sample_rate: int

    def steps(self, inputs: Tensors, live: bool) -> "SpeechSteps":
        """The steps of one request. A bad setting is refused here, before any work."""


class SpeechSteps(ABC):
    """One request's four steps: `split`, `condition`, `job` and `decode`."""

    segments_ahead = 16  # the most that are in the engine at once
    segments_per_job = 1  # the most that one call of `job` can describe
    decodes_ahead = False  # whether a segment may be decoded before those before it have been sent
    shared: Shared | None = None  # the input of `job` that other requests repeat, such as the voice
    speaks = True  # False if the reply is text alone
    languages: Collection[str] = ()  # those that `split` takes, for text in pieces whose language is detected

    def __init__(self, stages: SpeechStages, inputs: Tensors, live: bool) -> None:
        """If `live`, the client plays the audio as it comes."""
        self.engine, self.sample_rate = stages.engine, stages.sample_rate
        self.inputs, self.live, self.urgency = inputs, live, Urgency.of_request(inputs, live)
        self.word_timestamps = tensors.flag(inputs, "word_timestamps")
        self.allowance = Allowance(inputs, self.sample_rate)

    @abstractmethod
    async def split(self, inputs: Tensors) -> list[Segment]:
        """The segments of `text`. With text in pieces, `inputs` has each complete clause in turn."""

    @abstractmethod
    async def condition(self) -> None:
        """Find the request's voice. It is called once, before `job`."""

    @abstractmethod
    def job(self, segments: list[Segment]) -> Tensors:
        """The engine's inputs, for segments that have one `voice`. The pipeline adds `first_segment`."""

    def least_seconds(self, segment: Segment) -> float:
        """How long `min_tokens` makes a segment."""
        return 0

    def shared_input(self, segment: Segment) -> Shared | None:
        """`shared`, for the job that has this segment."""
        return self.shared

    @abstractmethod
    def decode(self, generation: Generation, playback: Playback) -> AsyncGenerator[Chunk, None]:
        """One segment's audio. Its final chunk has `ends_segment`."""

    def outputs(self, chunk: Chunk) -> Tensors:
        outputs = {"audio": chunk.audio, "sample_rate": np.array([self.sample_rate], np.int32)}
        if chunk.times:
            outputs["segment_text"] = tensors.of_strings(each.text for each in chunk.times)
            outputs["segment_times"] = np.array([each[1:] for each in chunk.times], np.float64)
        if chunk.words:
            outputs["word_text"] = tensors.of_strings(each.text for each in chunk.words)
            outputs["word_times"] = np.array([each[1:] for each in chunk.words], np.float64)
            outputs["word_alignment"] = tensors.of_strings([chunk.word_alignment])
        return outputs
