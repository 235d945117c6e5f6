"""One scheduler step is a pass of one or more frames for the whole batch, by two CUDA graphs in turn.

The first runs the backbone, and in a pass's first frame it takes the new prompts along. The second samples
whole frames, and makes them the backbone's next inputs. Each sequence's last frame stays on the device, so
the host can queue a step before it has seen the results of the one before.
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
from tritone.engine import sampler
from tritone.engine.gumbel import GumbelSampler
from tritone.engine.kernels.attention import RowMetadata
from tritone.engine.model import PagedDecoder
from tritone.engine.runners.base import Runner, step_output, upload
from tritone.engine.runners.frames.passes import OVERFLOWED, Pass
from tritone.engine.runners.frames.sequences import (
    CODES,
    FIRST,
    MAY_STOP_AT,
    ORIGIN,
    OTHERS,
    POSITION,
    SLOT,
    TEXT,
    VECTOR,
    Sequence,
    Sequences,
)
from tritone.engine.runners.frames.watching import Watcher
from tritone.engine.runners.pass_queue import PassQueue
from tritone.engine.types import FIRST_CHUNK_FRAMES, DecoderSpec, Report
from tritone.nn.decoder import FrameDecoder
from tritone.nn.graphs import Graphed, bucket_sizes
from tritone.nn.transfers import Mark, to_device_together, to_host

# A newcomer waits for the pass that is running. So on a GPU a pass has one frame for each so many sequences,
# which is just enough for the host's work on them to fit within it.
_SEQUENCES_PER_FRAME = 48
# A pass of listeners who have heard nothing yet is just as long as their first chunk. Then the codec has the
# GPU for a while.
_YIELD_SECONDS = 0.01


class FrameRunner(Runner):
    TOKENS_PER_STEP = 4

    @staticmethod
    def check(spec: DecoderSpec, options: dict[str, Any]) -> None:
        if options.get("pipeline_parallel_size", 1) > 1:
            raise ValueError("this model does not allow pipeline_parallel_size")

    def __init__(self, config: VllmConfig, model: PagedDecoder, device: torch.device) -> None:
        assert isinstance(model.decoder, FrameDecoder)
        super().__init__(config, model, device)
        self._model, spec, slots, steps = model.decoder, model.spec, self._slots, self._tokens_per_step
        codebooks, dtype = self._model.codebooks, config.model_config.dtype
        self._sequences = Sequences(
            spec, codebooks, slots, config.model_config.max_model_len, self._max_blocks
        )
        self._passes = PassQueue(spec.stop_token, _YIELD_SECONDS)
        self._on_gpu, self._has_prompts = device.type == "cuda", False
        self._codes, self._first_block = slice(CODES, CODES + codebooks), CODES + codebooks
        # A batch is padded before the prompts' rows follow it.
        most_rows = config.scheduler_config.max_num_batched_tokens + slots
        with device:
            self._rows = torch.zeros(most_rows, self._first_block + self._max_blocks, dtype=torch.int32)
            # By a sequence's place in the batch.
            self._hidden = torch.zeros(slots, spec.width, dtype=dtype)
            self._settings = torch.ones(slots, OTHERS.stop)
            self._draws = torch.zeros(slots, steps, codebooks)
            self._texts = torch.zeros(slots, steps, dtype=torch.int32)
            self._frames = torch.zeros(slots, steps, codebooks, dtype=torch.int32)
            self._step = torch.zeros(1, dtype=torch.int64)
            # By slot.
            self._last_frames = torch.zeros(1 + slots, codebooks, dtype=torch.int32)
            self._vectors = torch.zeros(1 + slots, spec.width, dtype=dtype)
            self._seen = torch.zeros(1 + slots, spec.vocab, dtype=torch.bool)
            # The first codes that cannot be sampled: before a sequence may stop, and from then on.
            self._banned = (torch.arange(spec.vocab) >= self._model.codebook_size).repeat(2, 1)
            self._banned[1, spec.stop_token] = False
        self._sampler, self._watcher = GumbelSampler(device), Watcher(self._model, slots, dtype, device)
        self._sample = Graphed(self._sample_frames, sorted(_graph_sizes(slots)))
        self._transform = Graphed(self._transform_rows, sorted(_graph_sizes(slots) | _graph_sizes(most_rows)))

    @torch.inference_mode()
    def capture(self) -> None:
        pool = torch.cuda.graph_pool_handle()
        for graphed in (self._transform, self._sample):
            graphed.capture(pool, self._reset)

    @torch.inference_mode()
    def execute(self, step: SchedulerOutput) -> ModelRunnerOutput:
        sequences, scheduled = self._sequences, step.num_scheduled_tokens
        if started := sequences.update(step):
            self._restore(started)
        if not scheduled:
            return step_output({})
        everyone = [sequences.by_name[name] for name in scheduled]
        slots = np.array([each.slot for each in everyone], np.int64)
        counts = np.fromiter(scheduled.values(), np.int32, len(everyone))
        # Those that reach their last known position make frames. The positions before it are prompt rows.
        ready = sequences.rows[slots, POSITION] + counts == sequences.known[slots]
        columns, earlier = self._first_block + max(each.blocks for each in everyone), counts - ready
        prompts = [
            sequences.take_prompt(everyone[n], int(earlier[n]), columns) for n in np.flatnonzero(earlier)
        ]
        gained = dict.fromkeys(scheduled, 0)
        if batch := [everyone[n] for n in np.flatnonzero(ready).tolist()]:
            self._passes.queue.append(queued := self._run_pass(batch, slots[ready], prompts, columns))
            gained.update(zip((each.name for each in batch), queued.counts.tolist(), strict=True))
        else:
            self._run_transform(np.concatenate(prompts), batch=0, has_prompts=True)
        return step_output(gained)

    def collect(self) -> Report:
        return self._passes.collect()

    def _restore(self, started: list[Sequence]) -> None:
        """Put the state of those that start, or start again, in their slots on the device."""
        seen = np.zeros((len(started), self._spec.vocab), bool)
        vectors = np.zeros((len(started), self._spec.width), np.float32)
        for number, sequence in enumerate(started):
            seen[number, sequence.all_codes()[len(sequence.job.rows) :, 0]] = True
            if sequence.job.vector is not None:
                vectors[number] = sequence.job.vector
        last = np.stack([each.all_codes()[-1] for each in started])
        given = [np.array([each.slot for each in started], np.int64), seen, vectors, last]
        slots, *states = to_device_together(given, self._device)
        for buffer, state in zip((self._seen, self._vectors, self._last_frames), states, strict=True):
            buffer.index_copy_(0, slots, state.to(buffer.dtype))

    def _run_pass(self, batch: list[Sequence], slots: Array, prompts: list[Array], columns: int) -> Pass:
        count, padded, most = len(batch), self._sample.padded(len(batch)), self._tokens_per_step
        missing = FIRST_CHUNK_FRAMES - int(self._sequences.frames(slots).max())
        opening = missing > 0 and all(each.urgent for each in batch)
        yields = opening and self._on_gpu and missing <= most
        if opening:
            most = min(most, missing)
        elif self._on_gpu:
            most = min(most, -(-count // _SEQUENCES_PER_FRAME))

        plan = self._sequences.plan(slots, self._tokens_per_step)
        rows, counts = self._sequences.take_steps(slots, most, columns)
        padding = np.zeros((padded - count, columns), np.int32)
        self._run_transform(np.concatenate([rows, padding, *prompts]), count, bool(prompts))
        for buffer, values in zip((self._settings, self._draws, self._texts), plan, strict=True):
            upload(buffer, values)  # after the backbone has started, so that the device works meanwhile
        self._step.zero_()
        watches = self._watcher.watch(batch, rows[:, POSITION], rows[:, self._first_block :])

        steps, nearly_done, self._has_prompts = int(counts.max()), None, False
        for number in range(steps):
            if number:
                self._transform(padded)
            for watch in watches:
                watch.keep_queries()
            if number == steps // 2 and not yields:
                nearly_done = Mark(self._device)
            self._sample(padded)
        frames, attended = to_host(self._frames[:count]), [watch.attended() for watch in watches]
        return Pass(Mark(self._device), nearly_done, yields, batch, counts, frames, attended)

    def _run_transform(self, rows: Array, batch: int, has_prompts: bool) -> None:
        """The first `batch` rows get their codes from the device."""
        upload(self._rows[:, : rows.shape[1]], rows, padded := self._transform.padded(len(rows)))
        if batch:
            self._rows[:batch, self._codes] = self._last_frames.index_select(0, self._rows[:batch, SLOT])
        self._has_prompts = has_prompts
        self._transform(padded)

    def _transform_rows(self, count: int) -> None:
        rows, model = self._rows[:count], self._model
        # A graph serves batches with prompts too.
        decoding = not (self._on_gpu or self._has_prompts)
        metadata = RowMetadata(rows[:, POSITION].long(), rows[:, self._first_block :], decoding)
        vectors = self._vectors.index_select(0, rows[:, VECTOR])
        inputs = model.embed(rows[:, TEXT : self._first_block], metadata.positions, rows[:, ORIGIN], vectors)
        with set_forward_context(metadata, self._config, num_tokens=count):
            self._hidden[:count] = model.latents(model.transform(inputs))[: self._slots]

    def _sample_frames(self, count: int) -> None:
        """A sequence that has ended goes on to the end of the pass, within the blocks that it has."""
        rows, hidden, settings = self._rows[:count], self._hidden[:count], self._settings[:count]
        slots, draws = rows[:, SLOT].long(), self._draws[:count].index_select(1, self._step)[:, 0]
        logits = self._model.logits(hidden).float()
        checked = [logits[:, 0]]

        def choose(logits: Tensor, codebook: int) -> Tensor:
            checked.append(logits[:, 0])
            return self._sampler(logits, settings[:, OTHERS], draws[:, codebook])

        scores = sampler.penalised(logits, settings[:, FIRST], self._seen.index_select(0, slots))
        may_stop = (rows[:, POSITION] >= rows[:, MAY_STOP_AT]).long()
        scores.masked_fill_(self._banned.index_select(0, may_stop), -torch.inf)
        first = self._sampler(scores, settings[:, FIRST], draws[:, 0])
        frames = self._model.complete_frames(hidden, first, choose).int()

        finite = checked[0].isfinite() & torch.stack(checked[1:], 1).isfinite().all(1)
        self._frames[:count].index_copy_(
            1, self._step, frames.masked_fill(~finite[:, None], OVERFLOWED)[:, None]
        )
        self._seen.view(-1).index_fill_(0, first.add(slots, alpha=self._spec.vocab), True)
        self._last_frames.index_copy_(0, slots, frames)
        rows[:, self._codes] = frames
        rows[:, TEXT] = self._texts[:count].index_select(1, self._step)[:, 0]
        rows[:, POSITION].add_(1)
        self._step.add_(1)

    def _reset(self) -> None:
        self._rows.zero_()
        self._step.zero_()


def _graph_sizes(largest: int) -> set[int]:
    """They are closer where padding costs arithmetic."""
    return {
        *bucket_sizes(1, largest, per_doubling=4),
        *bucket_sizes(min(32, largest), largest, per_doubling=8),
    }
