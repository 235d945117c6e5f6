"""One scheduler step is a prefill of new prompts, then several decode steps for the whole batch.

vLLM's own runners return to Python for every token of every request, which costs a model this small
more than its arithmetic. Here a decode step samples and advances its own inputs on the device, so the
host replays one CUDA graph several times. Each sequence's last token stays on the device too, so the
host can queue a step before it has seen the results of the one before.
"""

import numpy as np
import torch
from torch import Tensor
from vllm.config import VllmConfig
from vllm.forward_context import set_forward_context
from vllm.v1.core.sched.output import SchedulerOutput
from vllm.v1.outputs import ModelRunnerOutput

from tritone.engine import sampler
from tritone.engine.kernels.attention import RowMetadata
from tritone.engine.kernels.sampler import MAX_VOCAB, sample_on_gpu
from tritone.engine.model import PagedDecoder
from tritone.engine.runners.base import Runner, step_output, upload
from tritone.engine.runners.tokens.passes import Pass, Passes
from tritone.engine.runners.tokens.sequences import (
    BLOCKS,
    LAST,
    MAY_STOP_AT,
    ORIGIN,
    POSITION,
    SLOT,
    TOKEN,
    Sequence,
    Sequences,
)
from tritone.engine.types import Report
from tritone.nn.graphs import Graphed, bucket_sizes
from tritone.nn.transfers import Mark, to_device, to_host

# From this batch size, the next step is queued while one runs. That keeps the device busy, but a new job
# waits longer.
RUN_AHEAD_FROM = 192
# So few urgent newcomers get a quick pass of their own, before a batch with so much work that can wait.
_EXPRESS_MOST, _EXPRESS_BEFORE = 8, 32
_ENDED = -1


class TokenRunner(Runner):
    SHARES_PREFIX = True

    def __init__(self, config: VllmConfig, model: PagedDecoder, device: torch.device) -> None:
        super().__init__(config, model, device)
        self._model, steps, slots, spec = model, self._tokens_per_step, self._slots, model.spec
        budget, max_blocks = config.scheduler_config.max_num_batched_tokens, self._max_blocks
        self._sequences = Sequences(spec, slots, config.model_config.max_model_len, max_blocks)
        self._passes = Passes(spec.stop_token)
        self._sample = sample_on_gpu if device.type == "cuda" and spec.vocab <= MAX_VOCAB else sampler.sample
        with device:
            self._next_tokens = torch.zeros(1 + slots, dtype=torch.int64)  # by slot, as is the next
            self._seen = torch.zeros(1 + slots, spec.vocab, dtype=torch.bool)
            self._rows = torch.zeros(max(budget, slots), BLOCKS + max_blocks, dtype=torch.int32)
            self._prefix = torch.zeros(budget, spec.width, dtype=config.model_config.dtype)
            self._sampling = torch.ones(slots, sampler.SETTINGS + steps)  # the settings, and then the draws
            self._step = torch.zeros(1, dtype=torch.int64)
            self._tokens = torch.zeros(slots, steps, dtype=torch.int64)
            self._latents = torch.zeros(slots, steps, spec.width)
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
        if started := sequences.update(step):
            given = to_device(np.array([(each.slot, each.tokens[-1]) for each in started]), self._device)
            self._next_tokens.index_copy_(0, given[:, 0], given[:, 1])
            self._seen.index_copy_(0, given[:, 0], to_device(sequences.seen(started), self._device))
        batch = [sequences.by_name[name] for name in scheduled]
        slots = np.array([each.slot for each in batch], np.int64)
        counts = np.fromiter(scheduled.values(), np.int32, len(batch))
        # A sequence's last known token is always fed by a decode step, so a prefill needs no logits.
        decoding = sequences.rows[slots, POSITION] + counts == sequences.known[slots]
        prompts = counts - decoding
        self._run_prefill([(batch[index], int(prompts[index])) for index in np.flatnonzero(prompts)])

        gained = dict.fromkeys(scheduled, 0)
        for group, steps in self._groups([batch[index] for index in np.flatnonzero(decoding)], started):
            self._passes.queue.append(queued := self._run_decode(group, steps))
            gained.update(zip((each.name for each in group), queued.counts, strict=True))
        return step_output(gained)

    def collect(self) -> Report:
        return self._passes.collect()

    def _groups(self, batch: list[Sequence], started: list[Sequence]) -> list[tuple[list[Sequence], int]]:
        """The step's passes, each with its number of decode steps."""
        steps, newcomers = self._tokens_per_step, {each.name for each in started if each.urgent}
        express = [each for each in batch if each.name in newcomers]
        if len(express) == len(batch):
            return (
                [(batch, min(steps, max(each.job.first_tokens or steps for each in batch)))] if batch else []
            )
        if 0 < len(express) <= _EXPRESS_MOST and sum(not each.urgent for each in batch) >= _EXPRESS_BEFORE:
            return [(express, steps), ([each for each in batch if each.name not in newcomers], steps)]
        return [(batch, steps)]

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

    def _run_decode(self, group: list[Sequence], most: int) -> Pass:
        sequences, count, padded = self._sequences, len(group), self._decode.padded(len(group))
        slots = np.array([each.slot for each in group])
        rows = sequences.rows[slots]
        counts = np.minimum(rows[:, LAST] + 1 - rows[:, POSITION], most)
        draws = sequences.draws[slots[:, None], rows[:, POSITION, None] + np.arange(self._tokens_per_step)]
        upload(self._rows, rows, padded)
        upload(self._sampling, np.concatenate([sequences.settings[slots], draws], 1))
        self._feed(self._rows[:count], self._next_tokens.index_select(0, self._rows[:count, SLOT]))
        self._step.zero_()
        sequences.rows[slots, POSITION] += counts
        sequences.known[slots] += counts

        steps, nearly_done = int(counts.max()), None
        for number in range(steps):
            if count >= RUN_AHEAD_FROM and number == steps * 5 // 8:
                nearly_done = Mark(self._device)
            self._decode(padded)
        results = to_host(self._tokens[:count, :steps]), to_host(self._latents[:count])
        return Pass(group, counts.tolist(), *results, Mark(self._device), nearly_done)

    def _prefill_rows(self, count: int) -> None:
        self._forward(self._rows[:count], self._prefix[:count])

    def _decode_rows(self, count: int) -> None:
        rows, stop = self._rows[:count], self._spec.stop_token
        latents = self._model.decoder.latents(self._forward(rows, None))
        logits = self._model.compute_logits(latents)
        logits[:, stop].masked_fill_(rows[:, POSITION] < rows[:, MAY_STOP_AT], -torch.inf)
        settings, draws = self._sampling[:count].tensor_split([sampler.SETTINGS], 1)
        slots = rows[:, SLOT].long()
        tokens = self._sample(
            logits, settings, self._seen.index_select(0, slots), draws.index_select(1, self._step)
        )

        self._tokens[:count].index_copy_(1, self._step, tokens[:, None])
        self._latents[:count].index_copy_(1, self._step, latents[:, None].float())
        self._seen.view(-1).index_fill_(0, tokens.add(slots, alpha=self._spec.vocab), True)
        tokens = tokens.masked_fill((tokens == stop) | (rows[:, POSITION] >= rows[:, LAST]), _ENDED)
        self._next_tokens.index_copy_(0, slots, tokens)
        rows[:, POSITION].add_(1)
        self._feed(rows, tokens)
        self._step.add_(1)

    def _feed(self, rows: Tensor, tokens: Tensor) -> None:
        """A sequence that has ended becomes padding, which reads no KV cache."""
        rows[:, TOKEN] = tokens
        rows[:, : BLOCKS + 1].masked_fill_(tokens[:, None] == _ENDED, 0)

    def _forward(self, rows: Tensor, prefix: Tensor | None) -> Tensor:
        metadata = RowMetadata(rows[:, POSITION], rows[:, BLOCKS:], decoding=prefix is None)
        with set_forward_context(metadata, self._config, num_tokens=len(rows)):
            return self._model(rows[:, TOKEN], rows[:, POSITION], rows[:, ORIGIN], prefix)

    def _reset(self) -> None:
        self._rows.zero_()
        self._step.zero_()
