"""One scheduler step adds one position to each sequence, by four CUDA graphs.

They embed the inputs' groups, run the backbone, sample text, and sample groups. The host syncs after
the third, so that the fourth runs only for the sequences whose token calls for a group.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from vllm.config import VllmConfig
from vllm.forward_context import set_forward_context
from vllm.v1.core.sched.output import SchedulerOutput
from vllm.v1.outputs import ModelRunnerOutput

from tritone.core.tensors import Array
from tritone.engine.gumbel import GumbelSampler
from tritone.engine.kernels.attention import RowMetadata
from tritone.engine.model import PagedDecoder
from tritone.engine.runners.base import Runner, step_output, upload
from tritone.engine.runners.codebooks.sequence import CODES, DRAWS, STOP_BIAS, STOPS, TEXT, Sequence
from tritone.engine.types import DecoderSpec, Progress, Report
from tritone.nn.decoder import GroupDecoder
from tritone.nn.graphs import Graphed, bucket_sizes

TOKEN, POSITION, BLOCKS = range(3)
_FEW_ROWS = 32
_NONE_SAMPLED: tuple[list[str], Array] = [], np.zeros(0, np.int64)


class CodebookRunner(Runner):
    TOKENS_PER_STEP = 1

    @staticmethod
    def check(spec: DecoderSpec, options: dict[str, Any]) -> None:
        if options["tokens_per_step"] > 1 or options.get("pipeline_parallel_size", 1) > 1:
            raise ValueError("this model allows neither pipeline_parallel_size nor tokens_per_step")

    def __init__(self, config: VllmConfig, model: PagedDecoder, device: torch.device) -> None:
        assert isinstance(model.decoder, GroupDecoder)
        super().__init__(config, model, device)
        self._model = model.decoder
        self._sequences: dict[str, Sequence] = {}
        self._sampled = _NONE_SAMPLED  # the jobs that this step gave a text token, and those tokens
        self._code_draws = self._model.passes * self._model.channels
        slots, budget = self._slots, config.scheduler_config.max_num_batched_tokens
        codes, dtype = self._model.frames * self._model.channels, config.model_config.dtype
        with device:
            self._rows = torch.zeros(budget, BLOCKS + self._max_blocks, dtype=torch.int32)
            self._input_groups = torch.zeros(budget, 1 + codes, dtype=torch.int64)  # 1 + row or 0; codes
            self._embeddings = torch.zeros(1 + budget, model.spec.width, dtype=dtype)
            self._hidden = torch.zeros(budget, model.spec.width, dtype=dtype)
            self._last = torch.zeros(slots, dtype=torch.int64)  # the row that each sequence samples from
            self._sampling = torch.zeros(slots, DRAWS + 1 + self._code_draws)
            self._tokens = torch.zeros(slots, dtype=torch.int64)
            self._audio_rows = torch.zeros(slots, dtype=torch.int64)
            self._codes = torch.zeros(slots, codes, dtype=torch.int64)
        self._sampler = GumbelSampler(device)
        self._embed = Graphed(self._embed_groups, _graph_sizes(budget, per_doubling=2))
        self._transform = Graphed(self._transform_rows, _graph_sizes(budget, per_doubling=8))
        self._sample = Graphed(self._sample_text, _graph_sizes(slots, per_doubling=2))
        self._sample_audio = Graphed(self._sample_groups, _graph_sizes(slots, per_doubling=4))

    @torch.inference_mode()
    def capture(self) -> None:
        pool = torch.cuda.graph_pool_handle()
        for graphed in (self._sample, self._transform, self._embed, self._sample_audio):
            graphed.capture(pool)

    @torch.inference_mode()
    def execute(self, step: SchedulerOutput) -> ModelRunnerOutput:
        self._update(step)
        counts = step.num_scheduled_tokens
        if not counts:
            return step_output({})
        names, sequences = list(counts), [self._sequences[name] for name in counts]
        self._forward(sequences, list(counts.values()))
        ready = np.flatnonzero([sequence.computed == sequence.known for sequence in sequences])
        if len(ready):
            last = np.cumsum(list(counts.values()))[ready] - 1
            tokens = self._start_sampling([sequences[index] for index in ready.tolist()], last)
            self._sampled = [names[index] for index in ready.tolist()], tokens
        return step_output(dict.fromkeys(counts, 0) | dict.fromkeys(self._sampled[0], 1))

    @torch.inference_mode()
    def collect(self) -> Report:
        """Waits for the groups, which the GPU sampled while vLLM recorded the step."""
        (names, tokens), self._sampled = self._sampled, _NONE_SAMPLED
        rows = np.full((len(names), 1 + self._codes.shape[1]), -1, np.int32)
        rows[:, 0] = tokens
        if len(groups := np.flatnonzero(tokens == self._model.group_token)):
            rows[groups, 1:] = codes = self._codes[: len(groups)].cpu().numpy()
            rows[groups[codes[:, 0] < 0], 0] = -1
        return Report(
            {
                name: Progress(row[None], None, self._sequences[name].append(row))
                for name, row in zip(names, rows, strict=True)
            }
        )

    def _update(self, step: SchedulerOutput) -> None:
        for name in step.finished_req_ids:
            self._sequences.pop(name, None)
        for request in step.scheduled_new_reqs:  # a preempted one comes back this way too
            if request.req_id not in self._sequences:
                job = request.sampling_params.extra_args["job"]
                self._sequences[request.req_id] = Sequence(job, self._spec.vocab, self._code_draws)
            self._sequences[request.req_id].restart()
            self._sequences[request.req_id].add_blocks(request.block_ids[0])
        running = step.scheduled_cached_reqs
        for name, blocks in zip(running.req_ids, running.new_block_ids, strict=True):
            if blocks is not None:
                self._sequences[name].add_blocks(blocks[0])

    def _forward(self, sequences: list[Sequence], counts: list[int]) -> None:
        inputs = np.concatenate([each.advance(count) for each, count in zip(sequences, counts, strict=True)])
        held = np.array([len(sequence.blocks) for sequence in sequences])
        table = np.zeros((len(sequences), BLOCKS + held.max()), np.int32)
        used = np.arange(held.max()) < held[:, None]
        table[:, BLOCKS:][used] = np.concatenate([sequence.blocks for sequence in sequences])
        table[:, POSITION] = np.array([sequence.computed for sequence in sequences]) - np.cumsum(counts)
        rows = table.repeat(counts, 0)
        rows[:, POSITION] += np.arange(len(rows), dtype=np.int32)
        rows[:, TOKEN] = inputs[:, 0]
        upload(self._rows[:, : rows.shape[1]], rows, padded := self._transform.padded(len(rows)))
        if len(groups := np.flatnonzero(inputs[:, 0] == self._model.group_token)):
            given = np.column_stack([1 + groups, inputs[groups, 1:]])
            upload(self._input_groups, given, padded_groups := self._embed.padded(len(groups)))
            self._embed(padded_groups)
        self._transform(padded)

    def _start_sampling(self, sequences: list[Sequence], last: Array) -> Array:
        """Returns the text tokens, without waiting for the groups that they call for."""
        upload(self._last, last, padded := self._sample.padded(len(sequences)))
        upload(self._sampling, np.stack([sequence.next_sampling() for sequence in sequences]))
        self._sample(padded)
        tokens = self._tokens[: len(sequences)].cpu().numpy()
        if len(audio_rows := np.flatnonzero(tokens == self._model.group_token)):
            upload(self._audio_rows, audio_rows, padded := self._sample_audio.padded(len(audio_rows)))
            self._sample_audio(padded)
        return tokens

    def _embed_groups(self, count: int) -> None:
        codes = self._input_groups[:count, 1:].unflatten(1, (self._model.frames, -1))
        self._embeddings.index_copy_(0, self._input_groups[:count, 0], self._model.read_groups(codes))

    def _transform_rows(self, count: int) -> None:
        rows = self._rows[:count]
        metadata = RowMetadata(rows[:, POSITION].long(), rows[:, BLOCKS:], decoding=False)
        inputs = self._model.embed(
            rows[:, TOKEN], metadata.positions, metadata.positions, self._embeddings[1:][:count]
        )
        with set_forward_context(metadata, self._config, num_tokens=count):
            self._hidden[:count] = self._model.latents(self._model.transform(inputs))

    def _sample_text(self, count: int) -> None:
        given, logits = self._sampling[:count], self._model.logits(self._hidden[self._last[:count]])
        finite = logits[:, 0].isfinite()
        stops = given[:, STOPS].long()
        logits.scatter_add_(1, stops, given[:, STOP_BIAS, None].to(logits.dtype).expand_as(stops))
        tokens = self._sampler(logits, given[:, TEXT], given[:, DRAWS])
        self._tokens[:count] = torch.where(finite, tokens, -1)

    def _sample_groups(self, count: int) -> None:
        audio_rows, channels = self._audio_rows[:count], self._model.channels
        given, overflows = self._sampling[audio_rows], []
        settings = given[:, None, CODES].expand(-1, channels, -1).flatten(0, 1)
        draws = given[:, DRAWS + 1 :].unflatten(1, (-1, channels)).transpose(0, 1).flatten(1)

        def choose(logits: Tensor, at: int) -> Tensor:
            overflows.append(logits[:, 0, 0])
            return self._sampler(logits.flatten(0, 1), settings, draws[at]).view(count, channels)

        codes = self._model.write_groups(self._hidden[self._last[audio_rows]], choose).flatten(1)
        self._codes[:count] = torch.where(torch.stack(overflows, 1).isnan().any(1, keepdim=True), -1, codes)


def _graph_sizes(largest: int, per_doubling: int) -> list[int]:
    """A few rows cost only the reading of the weights, so the sizes are close only where padding costs."""
    few = bucket_sizes(1, min(_FEW_ROWS, largest), per_doubling=1)
    return few[:-1] + bucket_sizes(few[-1], largest, per_doubling)
