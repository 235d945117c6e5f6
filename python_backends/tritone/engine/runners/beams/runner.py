"""One scheduler step encodes the new sources, then advances every search."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from vllm.config import VllmConfig
from vllm.forward_context import set_forward_context
from vllm.platforms import current_platform
from vllm.v1.core.sched.output import NewRequestData, SchedulerOutput
from vllm.v1.outputs import ModelRunnerOutput

from tritone.core.tensors import Array
from tritone.engine.kernels.absorbed_attention import MAX_HEADS, MAX_ROW_BYTES, Sources
from tritone.engine.model import PagedDecoder
from tritone.engine.runners.base import Runner, step_output
from tritone.engine.runners.beams import greedy
from tritone.engine.runners.beams.attention import BeamMetadata, SourceMetadata
from tritone.engine.runners.beams.search import Beams
from tritone.engine.types import BEAM_WIDTHS, AnyJob, DecoderSpec, Progress, Report, SearchJob, State
from tritone.nn.decoder import EncoderDecoder
from tritone.nn.graphs import Graphed, bucket_sizes

_MAX_ROWS = 2048  # the most beams in one pass, which bounds the memory for logits
# From this many searches, new sources are encoded beside a step, since that is bound by arithmetic and
# decoding by memory.
_ENCODE_BESIDE_FROM = 128


@dataclass
class _Active:
    slot: int
    width: int
    steps_left: int  # at most
    sent: int = 1  # the start token is not output


class _Pass(NamedTuple):
    names: list[str]
    results: Tensor  # for each: whether it runs, its length, its tokens. On the host once `event` has passed.
    event: torch.cuda.Event | None


def _job(request: NewRequestData) -> SearchJob:
    return request.sampling_params.extra_args["job"]


def _absorbs(config: VllmConfig) -> bool:
    """Whether greedy searches attend to the encoder's output, and cache no keys and values of their source.

    That halves the bytes read, unless the cache is sharded or in FP8, but multiplies the arithmetic by the
    number of heads.
    """
    model, spec = config.model_config, config.additional_config["decoder"]
    return bool(
        (not current_platform.is_cuda() or current_platform.is_device_capability_family(90))
        and spec["heads"] <= (MAX_HEADS if current_platform.is_cuda() else 2)
        and spec["width"] * model.dtype.itemsize <= MAX_ROW_BYTES
        and config.parallel_config.tensor_parallel_size == 1
        and config.cache_config.cache_dtype == "auto"
        and model.quantization is None
    )


class BeamRunner(Runner):
    RESERVES_CACHE = True  # so a search is never preempted, and its source is encoded only once

    @staticmethod
    def max_entries(spec: DecoderSpec) -> int:
        return spec.max_source + spec.max_length * BEAM_WIDTHS[-1]

    @staticmethod
    def reserved_entries(config: VllmConfig, job: AnyJob) -> int:
        assert isinstance(job, SearchJob)
        absorbed = job.search.beams == 1 and _absorbs(config)
        return job.entries - len(job.prompt) if absorbed else job.entries

    @staticmethod
    def check(spec: DecoderSpec, options: dict[str, Any]) -> None:
        if options.get("pipeline_parallel_size", 1) > 1 or options.get("long_prefill_token_threshold"):
            raise ValueError(
                "an encoder allows neither pipeline_parallel_size nor long_prefill_token_threshold"
            )
        if options["max_num_batched_tokens"] < spec.max_source:
            raise ValueError(
                f"max_num_batched_tokens must hold the longest source, which is {spec.max_source}"
            )

    def __init__(self, config: VllmConfig, model: PagedDecoder, device: torch.device) -> None:
        assert isinstance(model.decoder, EncoderDecoder)
        super().__init__(config, model, device)
        self._model, self._block_size = model.decoder, config.cache_config.block_size
        self._padding_slot = slots = self._slots  # stays zero, and pads a batch
        self._active: dict[str, _Active] = {}
        self._in_flight, self._earlier = list[_Pass](), list[_Pass]()
        self._free = list(range(slots))
        self._capacity = {width: min(slots, _MAX_ROWS // width) for width in BEAM_WIDTHS}
        with device:
            self._all = Beams.zeros(slots + 1, BEAM_WIDTHS[-1], model.spec.max_length)
            # Each row is a source's length, its slot, and then its blocks.
            self._tables = torch.zeros(slots + 1, 2 + self._max_blocks, dtype=torch.int32)
            shape = slots, model.spec.max_source, model.spec.width
            self._states = torch.empty(shape, dtype=config.model_config.dtype) if _absorbs(config) else None
            self._batch = {w: Beams.zeros(n, w, model.spec.max_length) for w, n in self._capacity.items()}
            self._batch_tables = torch.zeros_like(self._tables)
        overlaps = device.type == "cuda" and config.parallel_config.tensor_parallel_size == 1
        self._encoder_stream = torch.cuda.Stream() if overlaps else None
        self._decode = {
            width: Graphed(partial(self._decode_rows, width), bucket_sizes(1, most, 4 if width <= 4 else 1))
            for width, most in self._capacity.items()
        }

    @torch.inference_mode()
    def capture(self) -> None:
        pool = torch.cuda.graph_pool_handle()
        for graphed in self._decode.values():
            graphed.capture(pool)
        sources = [[self._spec.stop_token] * self._spec.max_source] * 4  # enough rows to compile every kernel
        self._encode(sources, np.zeros((4, self._tables.shape[1]), np.int32), 4)

    @torch.inference_mode()
    def execute(self, step: SchedulerOutput) -> ModelRunnerOutput:
        for name in step.finished_req_ids & self._active.keys():
            self._free.append(self._active.pop(name).slot)
        scheduled, passes, new = list(step.num_scheduled_tokens), [], step.scheduled_new_reqs
        beside = self._encoder_stream if new and len(self._active) >= _ENCODE_BESIDE_FROM else None
        if new and not beside:
            self._start(new)
        if beside:
            beside.wait_stream(torch.cuda.current_stream())
        unfinished = [
            name for name in scheduled if name in self._active and self._active[name].steps_left > 0
        ]
        for width, most in self._capacity.items():
            names = [name for name in unfinished if self._active[name].width == width]
            passes += [self._advance(names[at : at + most], width) for at in range(0, len(names), most)]
        if beside:  # these join the batch in the next step
            with torch.cuda.stream(beside):
                self._start(new)
            torch.cuda.current_stream().wait_stream(beside)
        self._earlier, self._in_flight = self._in_flight, passes
        return step_output(dict.fromkeys(scheduled, 1))

    def collect(self) -> Report:
        """It reports the step before the last, so that the device works while vLLM schedules."""
        return Report(dict(item for done in self._earlier for item in self._read_updates(done)))

    def _start(self, requests: list[NewRequestData]) -> None:
        """The scheduler gives a search all its blocks at once, and never preempts it."""
        requests = sorted(requests, key=lambda request: _job(request).search.width == 1)  # greedy ones last
        jobs = [_job(request) for request in requests]
        tables = np.zeros((len(jobs), self._tables.shape[1]), np.int32)
        for table, request, job in zip(tables, requests, jobs, strict=True):
            slot = self._free.pop()
            self._active[request.req_id] = _Active(slot, job.search.width, job.search.max_length - 1)
            table[: 2 + len(request.block_ids[0])] = len(job.prompt), slot, *request.block_ids[0]
        slots = self._upload(tables[:, 1].astype(np.int64))
        self._tables[slots] = self._upload(tables)
        self._all.start(slots, self._upload(np.array([job.search for job in jobs], np.float32)))
        cached = sum(job.search.width > 1 or self._states is None for job in jobs)
        self._encode([job.prompt for job in jobs], tables, cached)

    def _encode(self, sources: list[list[int]], tables: Array, cached: int) -> None:
        """The first `cached` sources go to the KV cache, and the others to `_states`."""
        lengths, size = [len(source) for source in sources], self._block_size
        positions = np.concatenate([np.arange(length) for length in lengths])
        owners, split = np.repeat(np.arange(len(sources)), lengths), sum(lengths[:cached])
        entries = tables[owners, 2 + positions // size] * size + positions % size
        entries[split:] = tables[owners[split:], 1] * self._spec.max_source + positions[split:]
        rows = self._upload(np.stack([np.concatenate(sources), positions, entries]))
        starts = self._upload(np.cumsum([0, *lengths], dtype=np.int32))
        metadata = SourceMetadata(lengths, starts, rows[2, :split])
        with set_forward_context(metadata, self._config, num_tokens=len(positions)):
            states = self._model.encode(rows[0], rows[1])
            if cached:
                self._model.store_cross_kv(states[:split])
        if self._states is not None:
            self._states.flatten(0, 1).index_copy_(0, rows[2, split:], states[split:])

    def _advance(self, names: list[str], width: int) -> _Pass:
        searches, decode = [self._active[name] for name in names], self._decode[width]
        count, padded = len(names), decode.padded(len(names))
        slots = self._upload(
            np.array([each.slot for each in searches] + [self._padding_slot] * (padded - count))
        )
        batch, kept = self._batch[width].first(padded), self._all.narrowed(width).tensors()
        self._batch_tables[:padded] = self._tables[slots]
        for part, whole in zip(batch.tensors(), kept, strict=True):
            part.copy_(whole[slots])
        steps = min(self._tokens_per_step, max(search.steps_left for search in searches))
        for _ in range(steps):
            decode(padded)
        for part, whole in zip(batch.tensors(), kept, strict=True):
            whole[slots[:count]] = part[:count]
        for search in searches:
            search.steps_left -= steps

        running = batch.running[:, None]
        lengths = torch.where(running, batch.length[:, None], batch.best_length[:, None])
        results = torch.cat([running, lengths, torch.where(running, batch.tokens[:, 0], batch.best)], 1)
        results = results[:count].to("cpu", non_blocking=True)
        return _Pass(names, results, torch.cuda.current_stream().record_event() if slots.is_cuda else None)

    def _read_updates(self, done: _Pass) -> Iterator[tuple[str, Progress]]:
        if done.event:
            done.event.synchronize()
        stop = self._spec.stop_token
        for name, row in zip(done.names, done.results.numpy(), strict=True):
            search, running, tokens = self._active.get(name), row[0], row[2 : 2 + row[1]]
            if search is None or (running and search.width > 1):
                continue
            if len(tokens) <= search.sent:
                yield name, Progress(np.array([stop], np.int32), None, State.FAILED)
            else:
                state = State.RUNNING if running else State.STOPPED if tokens[-1] == stop else State.CAPPED
                yield name, Progress(tokens[search.sent :].copy(), None, state)
                search.sent = len(tokens)

    def _decode_rows(self, width: int, count: int) -> None:
        beams, tables, size = self._batch[width].first(count), self._batch_tables[:count], self._block_size
        sources, blocks, absorbed = tables[:, 0].contiguous(), tables[:, 2:], None
        if width == 1 and self._states is not None:
            absorbed = Sources.plan(self._states, tables[:, 1], sources * beams.running)
            sources = torch.zeros_like(sources)
        positions = (beams.length[:, None] - 1).clamp(min=0)
        own = sources[:, None] + positions * width + torch.arange(width, device=self._device)
        entries = blocks.gather(1, own // size) * size + own % size
        kv_lengths = torch.stack([sources, beams.length * width]) * beams.running
        metadata = BeamMetadata(blocks, sources, kv_lengths, beams.indirection, entries.flatten(), absorbed)
        rows = positions.expand(-1, width).flatten()
        with set_forward_context(metadata, self._config, num_tokens=len(rows)):
            hidden = self._model.transform(self._model.embed(beams.last_tokens().flatten(), rows, rows, None))
        logits = self._model.logits(self._model.latents(hidden))
        advance = greedy.advance if width == 1 and logits.is_cuda else Beams.advance
        advance(beams, logits.unflatten(0, (count, width)), self._spec.stop_token)

    def _upload(self, values: Array) -> Tensor:
        tensor = torch.from_numpy(values)
        return tensor.pin_memory().to(self._device, non_blocking=True) if self._tables.is_cuda else tensor
