"""The model runner for searches: one scheduler step encodes the new sources, then advances every search."""

from dataclasses import dataclass, field
from functools import partial

import numpy as np
import torch
from torch import Tensor
from vllm.config import VllmConfig
from vllm.forward_context import set_forward_context
from vllm.v1.core.sched.output import NewRequestData, SchedulerOutput
from vllm.v1.outputs import ModelRunnerOutput

from tritone.engine.decoder import EncoderDecoder
from tritone.engine.model import PagedDecoder
from tritone.engine.search.attention import BeamMetadata, SourceMetadata
from tritone.engine.search.beams import Beams
from tritone.engine.types import BEAM_WIDTHS, Progress, SearchJob, State
from tritone.graphs import Graphed, bucket_sizes
from tritone.tensors import Array

_ROWS = 2048  # the most beams in one pass, which bounds the memory for logits


@dataclass
class SearchOutput(ModelRunnerOutput):
    """The scheduler's tokens only count steps and signal the end, since a beam can still be overtaken."""

    news: dict[str, Progress] = field(default_factory=dict)

    def progress(self, name: str, tokens: list[int], state: State) -> Progress | None:
        return self.news.get(name)


@dataclass
class _Open:
    slot: int
    width: int
    left: int  # steps, at most
    sent: int = 1  # the start token is not output


class SearchRunner:
    def __init__(self, config: VllmConfig, model: PagedDecoder, device: torch.device) -> None:
        assert isinstance(model.decoder, EncoderDecoder)
        self._config, self._model, self._spec, self._device = config, model.decoder, model.spec, device
        self._tokens_per_step = config.additional_config["tokens_per_step"]
        self._block_size = config.cache_config.block_size
        self._spare = slots = config.scheduler_config.max_num_seqs  # stays zero, and pads a batch
        self._open: dict[str, _Open] = {}
        self._free = list(range(slots))
        max_blocks = -(-config.model_config.max_model_len // self._block_size)
        self._capacity = {width: min(slots, _ROWS // width) for width in BEAM_WIDTHS}
        with device:
            self._all = Beams.zeros(slots + 1, BEAM_WIDTHS[-1], model.spec.max_length)
            self._tables = torch.zeros(slots + 1, 1 + max_blocks, dtype=torch.int32)  # source length, blocks
            self._batch = {w: Beams.zeros(n, w, model.spec.max_length) for w, n in self._capacity.items()}
            self._batch_tables = torch.zeros_like(self._tables)
        self._decode = {
            width: Graphed(partial(self._decode_rows, width), bucket_sizes(1, most, 4 if width <= 4 else 1))
            for width, most in self._capacity.items()
        }

    @torch.inference_mode()
    def capture(self) -> None:
        pool = torch.cuda.graph_pool_handle()
        for graphed in self._decode.values():
            graphed.capture(pool)
        self._encode([[self._spec.stop_token]], np.zeros((1, 1), np.int32))  # compiles its kernels

    @torch.inference_mode()
    def execute(self, step: SchedulerOutput) -> SearchOutput:
        for name in step.finished_req_ids & self._open.keys():
            self._free.append(self._open.pop(name).slot)
        if step.scheduled_new_reqs:
            self._start(step.scheduled_new_reqs)
        output = SearchOutput(req_ids=[], req_id_to_index={}, sampled_token_ids=[])
        for width, most in self._capacity.items():
            names = [name for name in step.num_scheduled_tokens if self._open[name].width == width]
            for first in range(0, len(names), most):
                self._advance(names[first : first + most], width, output)
        return output

    def _start(self, requests: list[NewRequestData]) -> None:
        """The scheduler gives a search all its blocks at once, and never preempts it."""
        jobs: list[SearchJob] = [request.sampling_params.extra_args["job"] for request in requests]
        tables = np.zeros((len(jobs), self._tables.shape[1]), np.int32)
        for table, request, job in zip(tables, requests, jobs, strict=True):
            self._open[request.req_id] = _Open(self._free.pop(), job.search.width, job.max_tokens)
            table[: 1 + len(request.block_ids[0])] = len(job.prompt), *request.block_ids[0]
        slots = self._upload(np.array([self._open[request.req_id].slot for request in requests]))
        self._tables[slots] = self._upload(tables)
        self._all.start(slots, [job.search for job in jobs])
        self._encode([job.prompt for job in jobs], tables[:, 1:])

    def _encode(self, sources: list[list[int]], blocks: Array) -> None:
        lengths, size = [len(source) for source in sources], self._block_size
        positions = np.concatenate([np.arange(length) for length in lengths])
        entries = (
            blocks[np.repeat(np.arange(len(sources)), lengths), positions // size] * size + positions % size
        )
        rows = self._upload(np.stack([np.concatenate(sources), positions, entries]))
        metadata = SourceMetadata(lengths, self._upload(np.cumsum([0, *lengths], dtype=np.int32)), rows[2])
        with set_forward_context(metadata, self._config, num_tokens=len(positions)):
            self._model.encode(rows[0], rows[1])

    def _advance(self, names: list[str], width: int, output: SearchOutput) -> None:
        searches, decode = [self._open[name] for name in names], self._decode[width]
        count, padded = len(names), decode.padded(len(names))
        slots = self._upload(
            np.array([search.slot for search in searches] + [self._spare] * (padded - count))
        )
        batch, kept = self._batch[width].first(padded), self._all.narrowed(width).tensors()
        self._batch_tables[:padded] = self._tables[slots]
        for part, whole in zip(batch.tensors(), kept, strict=True):
            part.copy_(whole[slots])
        steps = min(self._tokens_per_step, max(search.left for search in searches))
        for _ in range(steps):
            decode(padded)
        for part, whole in zip(batch.tensors(), kept, strict=True):
            whole[slots[:count]] = part[:count]

        running = batch.running[:, None]
        lengths = torch.where(running, batch.length[:, None], batch.best_length[:, None])
        summary = torch.cat([running, lengths, torch.where(running, batch.tokens[:, 0], batch.best)], 1)
        stop = self._spec.stop_token
        for name, search, row in zip(names, searches, summary[:count].cpu().numpy(), strict=True):
            search.left -= steps
            output.req_id_to_index[name] = len(output.req_ids)
            output.req_ids.append(name)
            output.sampled_token_ids.append([stop + 1] * steps if row[0] else [stop])
            tokens = row[2 : 2 + row[1]]
            if row[0] and width > 1:
                continue
            if len(tokens) <= search.sent:
                output.news[name] = Progress(np.array([stop], np.int32), None, State.FAILED)
                continue
            state = State.RUNNING if row[0] else State.STOPPED if tokens[-1] == stop else State.CAPPED
            output.news[name] = Progress(tokens[search.sent :].copy(), None, state)
            search.sent = len(tokens)

    def _decode_rows(self, width: int, count: int) -> None:
        beams, tables, size = self._batch[width].first(count), self._batch_tables[:count], self._block_size
        sources, blocks = tables[:, 0].contiguous(), tables[:, 1:]
        positions = (beams.length[:, None] - 1).clamp(min=0)
        own = sources[:, None] + positions * width + torch.arange(width, device=self._device)
        entries = blocks.gather(1, own // size) * size + own % size
        reads = torch.stack([sources, beams.length * width]) * beams.running
        metadata = BeamMetadata(blocks, sources, reads, beams.lineage, entries.flatten())
        rows = positions.expand(-1, width).flatten()
        with set_forward_context(metadata, self._config, num_tokens=len(rows)):
            hidden = self._model.transform(self._model.embed(beams.last_tokens().flatten(), rows, rows, None))
        logits = self._model.logits(self._model.latents(hidden))
        beams.advance(logits.unflatten(0, (count, width)), self._spec.stop_token)

    def _upload(self, values: Array) -> Tensor:
        return torch.from_numpy(values).to(self._device, non_blocking=True)
