"""One scheduler step is a prefill of new prompts, then several decode steps for the whole batch.

vLLM's own runners return to Python for every token of every request, which costs a model this small
more than its arithmetic. Here a decode step samples and advances its own inputs on the device, so the
host replays one CUDA graph several times. Each sequence's last token stays on the device too, so the
host can queue a step before it has seen the results of the one before.
"""

import time
from collections import defaultdict

import numpy as np
import torch
from torch import Tensor
from vllm.config import VllmConfig
from vllm.forward_context import set_forward_context
from vllm.v1.core.sched.output import SchedulerOutput
from vllm.v1.outputs import ModelRunnerOutput

from tritone.core.tensors import Array
from tritone.engine import sampler
from tritone.engine.kernels.attention import RowMetadata
from tritone.engine.kernels.sampler import MAX_VOCAB
from tritone.engine.model import PagedDecoder
from tritone.engine.runners.base import Runner, step_output, upload
from tritone.engine.runners.pass_queue import PassQueue
from tritone.engine.runners.tokens.advance import Buffers, advance_in_torch, advance_on_gpu, feed
from tritone.engine.runners.tokens.passes import Attended, Pass
from tritone.engine.runners.tokens.planning import RUN_AHEAD_FROM, RUN_AHEAD_TO, Planner
from tritone.engine.runners.tokens.sequences import BLOCKS, ORIGIN, POSITION, SLOT, TOKEN, Sequence, Sequences
from tritone.engine.runners.tokens.text_attention import TextAttention
from tritone.engine.types import Report
from tritone.nn.graphs import Graphed, bucket_sizes
from tritone.nn.transfers import Mark, to_device_together, to_host


class TokenRunner(Runner):
    SHARES_PREFIX = True

    def __init__(self, config: VllmConfig, model: PagedDecoder, device: torch.device) -> None:
        super().__init__(config, model, device)
        self._model, steps, slots, spec = model, self._tokens_per_step, self._slots, model.spec
        budget, max_blocks = config.scheduler_config.max_num_batched_tokens, self._max_blocks
        self._sequences = Sequences(spec, slots, config.model_config.max_model_len, max_blocks)
        self._planner, self._passes = Planner(steps), PassQueue(spec.stop_token)
        self._on_gpu, dtype = device.type == "cuda", config.model_config.dtype
        self._advance = advance_on_gpu if self._on_gpu and spec.vocab <= MAX_VOCAB else advance_in_torch
        self._text_attention = TextAttention(model.decoder, spec.width, dtype)
        with device:
            self._prefix = torch.zeros(budget, spec.width, dtype=dtype)
            self._buffers = Buffers(
                rows=torch.zeros(max(budget, slots), BLOCKS + max_blocks, dtype=torch.int32),
                sampling=torch.ones(slots, sampler.SETTINGS + steps),
                step=torch.zeros(1, dtype=torch.int64),
                tokens=torch.zeros(slots, steps, dtype=torch.int64),
                # NumPy has no bfloat16.
                latents=torch.zeros(slots, steps, spec.width, dtype=dtype if dtype == torch.half else None),
                next_tokens=torch.zeros(1 + slots, dtype=torch.int64),
                seen=torch.zeros(1 + slots, spec.vocab, dtype=torch.bool),
            )
        self._rows = self._buffers.rows
        self._prefill = Graphed(self._prefill_rows, bucket_sizes(min(64, budget), budget, per_doubling=4))
        self._decode = Graphed(self._decode_rows, bucket_sizes(1, slots, per_doubling=4))

    @torch.inference_mode()
    def capture(self) -> None:
        pool = torch.cuda.graph_pool_handle()
        for graphed in (self._prefill, self._decode):
            graphed.capture(pool, self._reset)

    @torch.inference_mode()
    def execute(self, step: SchedulerOutput) -> ModelRunnerOutput:
        sequences, scheduled = self._sequences, step.num_scheduled_tokens
        started = sequences.update(step)
        batch = [sequences.by_name[name] for name in scheduled]
        slots = np.array([each.slot for each in batch], np.int64)
        counts = np.fromiter(scheduled.values(), np.int32, len(batch))
        # A sequence's last known token is always fed by a decode step, so a prefill needs no logits.
        decoding = sequences.rows[slots, POSITION] + counts == sequences.known[slots]
        prompts = counts - decoding
        self._run_prefill([(batch[index], int(prompts[index])) for index in np.flatnonzero(prompts)])
        if started:  # after the prefill, so that the device works meanwhile
            given = np.array([(each.slot, each.tokens[-1]) for each in started])
            first, seen = to_device_together([given, sequences.seen(started)], self._device)
            self._buffers.next_tokens.index_copy_(0, first[:, 0], first[:, 1])
            self._buffers.seen.index_copy_(0, first[:, 0], seen)

        gained, fresh = dict.fromkeys(scheduled, 0), {each.name for each in started}
        ready = [batch[index] for index in np.flatnonzero(decoding)]
        for group, steps, opening in self._planner.passes(ready, fresh, time.monotonic()):
            self._passes.queue.append(queued := self._run_decode(group, steps, opening))
            gained.update(zip((each.name for each in group), queued.counts, strict=True))
        return step_output(gained)

    def collect(self) -> Report:
        return self._passes.collect()

    def _run_prefill(self, prompts: list[tuple[Sequence, int]]) -> None:
        parts, total = [], 0
        for sequence, count in prompts:
            rows, prefix = self._sequences.take_prompt(sequence, count)
            if len(prefix):
                upload(self._prefix[total:], prefix)
            parts.append(rows)
            total += count
        if parts:
            padded = self._prefill.padded(total)
            upload(self._rows, np.concatenate(parts), padded)
            self._prefill(padded)

    def _run_decode(self, group: list[Sequence], most: int, opening: bool) -> Pass:
        buffers, count, padded = self._buffers, len(group), self._decode.padded(len(group))
        rows, sampling, counts = self._sequences.take_steps(group, most, self._tokens_per_step)
        upload(self._rows, rows, padded)
        upload(buffers.sampling, sampling)
        feed(self._rows[:count], buffers.next_tokens.index_select(0, self._rows[:count, SLOT]))
        buffers.step.zero_()

        steps, nearly_done = max(counts), None
        ahead_at = None if opening else self._run_ahead_at(count, steps)
        for number in range(steps):
            if number == ahead_at:
                nearly_done = Mark(self._device)
            self._decode(padded)
        results = to_host(buffers.tokens[:count]), to_host(buffers.latents[:count])
        attended, yields = self._attended(group, rows, steps), opening and self._on_gpu
        return Pass(Mark(self._device), nearly_done, yields, group, counts, *results, attended)

    def _attended(self, group: list[Sequence], rows: Array, steps: int) -> list[Attended]:
        """For a pass that has been queued, whose first step had these `rows`."""
        by_heads, found = defaultdict(list), []
        for number, each in enumerate(group):
            if each.job.heads:
                by_heads[each.job.heads].append(number)
        for heads, numbers in by_heads.items():
            sequences, own = [group[number] for number in numbers], rows[numbers].astype(np.int64)
            positions = own[:, POSITION, None] + np.arange(steps)
            blocks = own[:, BLOCKS : BLOCKS + positions.max() // self._config.cache_config.block_size + 1]
            text = slice(min(len(each.job.prefix) for each in sequences), int(own[:, ORIGIN].max()))
            table, at = to_device_together([blocks, positions], self._device)
            weights = self._text_attention(heads, table, at, text)
            found.append(Attended(sequences, to_host(weights), text.start))
        return found

    def _run_ahead_at(self, count: int, steps: int) -> int | None:
        """How far into a pass the host must start on the next step, to have it queued in time."""
        if count >= RUN_AHEAD_FROM:
            return steps * 5 // 8
        return steps // 4 if self._on_gpu and len(self._sequences.by_name) <= RUN_AHEAD_TO else None

    def _prefill_rows(self, count: int) -> None:
        self._forward(self._rows[:count], self._prefix[:count])

    def _decode_rows(self, count: int) -> None:
        latents = self._model.decoder.latents(self._forward(self._rows[:count], None))
        self._advance(self._buffers, self._model.compute_logits(latents), latents, self._spec.stop_token)

    def _forward(self, rows: Tensor, prefix: Tensor | None) -> Tensor:
        metadata = RowMetadata(rows[:, POSITION], rows[:, BLOCKS:], decoding=prefix is None)
        with set_forward_context(metadata, self._config, num_tokens=len(rows)):
            return self._model(rows[:, TOKEN], rows[:, POSITION], rows[:, ORIGIN], prefix)

    def _reset(self) -> None:
        self._rows.zero_()
        self._buffers.step.zero_()
