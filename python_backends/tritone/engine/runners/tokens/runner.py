"""One scheduler step is a prefill of new prompts, then several decode steps for the whole batch.

vLLM's own runners return to Python for every token of every request, which costs a model this small
more than its arithmetic. Here a decode step samples and advances its own inputs on the device, so the
host replays one CUDA graph several times and waits once.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from vllm.config import VllmConfig
from vllm.forward_context import set_forward_context
from vllm.v1.core.sched.output import SchedulerOutput

from tritone.core.tensors import Array
from tritone.engine import sampler
from tritone.engine.kernels.attention import RowMetadata
from tritone.engine.model import PagedDecoder
from tritone.engine.runners.base import Runner, StepOutput, upload
from tritone.engine.runners.tokens.sequences import BLOCKS, MAY_STOP_AT, ORIGIN, POSITION, TOKEN, Sequences
from tritone.engine.types import Progress, State
from tritone.nn.graphs import Graphed, bucket_sizes


@dataclass
class TokenOutput(StepOutput):
    latents: Array | None = None  # [requests, tokens, width]; the next step may overwrite it

    def progress(self, name: str, tokens: list[int], state: State) -> Progress:
        """`tokens` are those that the scheduler kept."""
        assert self.latents is not None
        latents = self.latents[self.req_id_to_index[name], : len(tokens)].copy()
        overflowed = not np.isfinite(latents[-1, 0])  # an overflow reaches every later number
        return Progress(np.array(tokens, np.int32), latents, State.FAILED if overflowed else state)


class TokenRunner(Runner):
    def __init__(self, config: VllmConfig, model: PagedDecoder, device: torch.device) -> None:
        super().__init__(config, model, device)
        self._model, steps, slots = model, self._tokens_per_step, self._slots
        budget, max_blocks = config.scheduler_config.max_num_batched_tokens, self._max_blocks
        self._sequences = Sequences(model.spec, slots, config.model_config.max_model_len, max_blocks)
        with device:
            self._rows = torch.zeros(max(budget, slots), BLOCKS + max_blocks, dtype=torch.int32)
            self._prefix = torch.zeros(budget, model.spec.width, dtype=config.model_config.dtype)
            self._settings = torch.ones(slots, sampler.SETTINGS)
            self._seen = torch.zeros(slots, model.spec.vocab, dtype=torch.bool)
            self._draws = torch.zeros(slots, steps)
            self._step = torch.zeros(1, dtype=torch.int64)
            self._tokens = torch.zeros(slots, steps, dtype=torch.int64)
            self._latents = torch.zeros(slots, steps, model.spec.width)
        self._host_latents = torch.zeros(self._latents.shape, pin_memory=device.type == "cuda")
        self._prefill = Graphed(self._prefill_rows, bucket_sizes(min(64, budget), budget))
        self._decode = Graphed(self._decode_rows, bucket_sizes(1, slots, per_doubling=4))

    @torch.inference_mode()
    def capture(self) -> None:
        pool = torch.cuda.graph_pool_handle()
        for graphed in (self._prefill, self._decode):
            graphed.capture(pool, self._reset)

    @torch.inference_mode()
    def execute(self, step: SchedulerOutput) -> TokenOutput:
        sequences = self._sequences
        sequences.update(step)
        ids = list(step.num_scheduled_tokens)
        slots = np.array([sequences.slot_of[request_id] for request_id in ids], np.int64)
        counts = np.fromiter(step.num_scheduled_tokens.values(), np.int32, len(ids))
        # A sequence's last known token is always fed by a decode step, so a prefill needs no logits.
        decoding = sequences.rows[slots, POSITION] + counts == sequences.known[slots]
        self._run_prefill(slots, counts - decoding)
        tokens, latents = self._run_decode(slots[decoding]) if decoding.any() else ([], None)

        ids = [ids[index] for index in np.argsort(~decoding, kind="stable")]
        return TokenOutput(
            req_ids=ids,
            req_id_to_index={request_id: index for index, request_id in enumerate(ids)},
            sampled_token_ids=tokens + [[] for _ in ids[len(tokens) :]],
            latents=latents,
        )

    def _run_prefill(self, slots: Array, counts: Array) -> None:
        parts, total = [], 0
        for slot, count in zip(slots[counts > 0], counts[counts > 0].tolist(), strict=True):
            rows, prefix = self._sequences.take_prompt(slot, count)
            upload(self._prefix[total:], prefix)
            parts.append(rows)
            total += count
        if parts:
            padded = self._prefill.padded(total)
            upload(self._rows, np.concatenate(parts), padded)
            self._prefill(padded)

    def _run_decode(self, slots: Array) -> tuple[list[list[int]], Array]:
        sequences, count = self._sequences, len(slots)
        padded = self._decode.padded(count)
        rows = sequences.rows[slots]
        upcoming = rows[:, POSITION, None] + np.arange(self._tokens_per_step)
        upload(self._rows, rows, padded)
        upload(self._settings, sequences.settings[slots])
        upload(self._seen, sequences.seen[slots])
        upload(self._draws, sequences.draws[slots[:, None], upcoming])
        self._step.zero_()

        # A sequence that ends early is decoded to the end of the step. The scheduler drops the excess.
        steps = min(self._tokens_per_step, int((sequences.limit - sequences.known)[slots].max()))
        for _ in range(steps):
            self._decode(padded)
        self._host_latents[:count].copy_(self._latents[:count], non_blocking=True)
        tokens = self._tokens[:count].cpu().numpy()[:, :steps]  # the step's one host sync
        sequences.advance(slots, tokens)
        return tokens.tolist(), self._host_latents.numpy()[:count]

    def _prefill_rows(self, count: int) -> None:
        self._forward(self._rows[:count], self._prefix[:count])

    def _decode_rows(self, count: int) -> None:
        rows, seen = self._rows[:count], self._seen[:count]
        latents = self._model.decoder.latents(self._forward(rows, None))
        logits = self._model.compute_logits(latents)
        logits[:, self._spec.stop_token].masked_fill_(rows[:, POSITION] < rows[:, MAY_STOP_AT], -torch.inf)
        draws = self._draws[:count].index_select(1, self._step)
        tokens = sampler.sample(logits, self._settings[:count], seen, draws)

        self._tokens[:count].index_copy_(1, self._step, tokens[:, None])
        self._latents[:count].index_copy_(1, self._step, latents[:, None].float())
        seen.scatter_(1, tokens[:, None], True)
        rows[:, TOKEN] = tokens
        rows[:, POSITION].add_(1)
        self._step.add_(1)

    def _forward(self, rows: Tensor, prefix: Tensor | None) -> Tensor:
        metadata = RowMetadata(rows[:, POSITION], rows[:, BLOCKS:], decoding=prefix is None)
        with set_forward_context(metadata, self._config, num_tokens=len(rows)):
            return self._model(rows[:, TOKEN], rows[:, POSITION], rows[:, ORIGIN], prefix)

    def _reset(self) -> None:
        self._rows.zero_()
        self._step.zero_()
