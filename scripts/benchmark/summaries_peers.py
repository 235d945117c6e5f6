"""The libraries that Tritone's BART is compared with, each at its best batch size.

They are given ids and return ids, in batches without padding, so they pay for no text, queue or network.
"""

import itertools
import os
import time
from pathlib import Path
from typing import Any, Protocol

from summaries_workload import CASES, NEW_TOKENS, Record, Workload, check_lengths, read_tokenizer

_WORTHWHILE = 1.04  # a sweep ends when twice the batch is not this much quicker
_ENCODER_BATCH = 128


class Peer(Protocol):
    first_rows: int  # of the decoder, where a sweep begins on a GPU

    def prepare(self, sources: list[list[int]]) -> Any: ...

    def generate(self, batch: Any, settings: dict[str, int]) -> list[int]:
        """Returns, once the ids are on the host, how many each source got."""


class Transformers:
    """With SDPA. Two variants take long to prepare for each shape, which is left out of their time.

    `cudnn` lets SDPA choose cuDNN, which plans anew for each length. `compiled` uses the static cache,
    which brings torch.compile and CUDA graphs.
    """

    first_rows = 128

    def __init__(self, workload: Workload, variant: str) -> None:
        os.environ.setdefault("PYTORCH_ALLOC_CONF", "expandable_segments:True")  # the cache grows each step
        import torch
        import transformers

        transformers.logging.set_verbosity_error()
        torch.backends.cuda.enable_cudnn_sdp(bool(variant))
        self._torch = torch
        self._options = {"cache_implementation": "static"} if variant == "compiled" else {}
        self._model = transformers.BartForConditionalGeneration.from_pretrained(
            workload.model, dtype=workload.dtype, attn_implementation="sdpa"
        ).to(workload.device)

    def prepare(self, sources: list[list[int]]) -> Any:
        return self._torch.tensor(sources, device=self._model.device)

    def generate(self, batch: Any, settings: dict[str, int]) -> list[int]:
        from transformers.modeling_outputs import BaseModelOutput

        # Given the encoder's output, generate() builds no padding mask, and SDPA keeps its best kernels.
        with self._torch.no_grad():
            encoder = self._model.get_encoder()
            states = self._torch.cat([encoder(part)[0] for part in batch.split(_ENCODER_BATCH)])
            ids = self._model.generate(encoder_outputs=BaseModelOutput(states), **settings, **self._options)
        ends = (ids[:, 1:] == self._model.config.eos_token_id).int().argmax(1)
        return list((ends + 1).tolist())


class CTranslate2:
    """On a GPU, two workers share each batch, so that one computes while the other is on the host."""

    first_rows = 64

    def __init__(self, workload: Workload, scratch: Path) -> None:
        import ctranslate2

        converter = ctranslate2.converters.TransformersConverter(str(workload.model))
        folder = converter.convert(str(scratch / "ctranslate2"), quantization=workload.dtype)
        self._workers = 2 if workload.device == "cuda" else 1
        self._tokenizer = read_tokenizer(workload.model)
        self._translator = ctranslate2.Translator(
            folder, workload.device, compute_type=workload.dtype, inter_threads=self._workers
        )

    def prepare(self, sources: list[list[int]]) -> Any:
        return [[self._tokenizer.id_to_token(token) for token in source] for source in sources]

    def generate(self, batch: Any, settings: dict[str, int]) -> list[int]:
        results = self._translator.translate_batch(
            batch,
            max_batch_size=-(-len(batch) // self._workers),
            beam_size=settings["num_beams"],
            no_repeat_ngram_size=settings["no_repeat_ngram_size"],
            length_penalty=2.0,
            min_decoding_length=settings["min_length"] - 1,
            max_decoding_length=settings["max_length"] - 1,
        )
        return [len(result.hypotheses[0]) for result in results]


class Sweep:
    def __init__(self, name: str, workload: Workload, scratch: Path, rows: list[int] | None) -> None:
        """Loads the library, and its kernels too: a driver may have to compile them."""
        library, _, variant = name.partition("-")
        self._peer: Peer = (
            Transformers(workload, variant) if library == "transformers" else CTranslate2(workload, scratch)
        )
        self._workload, self._slow_start = workload, bool(variant)
        first = self._peer.first_rows if workload.device == "cuda" else 4
        self._rows = rows or [first << doublings for doublings in range(7)]
        self._seconds: dict[str, dict[int, float]] = {case: {} for case in workload.cases}
        self._endings: dict[str, str] = {}
        for case, batch in itertools.product([] if variant else workload.cases, (1, 2)):
            short = CASES[case] | {"min_length": 8, "max_length": 8}
            self._peer.generate(self._peer.prepare(workload.sources[:batch]), short)

    def run(self, deadline: float, record: Record) -> None:
        """The cases take turns, so that each has a figure if time runs out or the library crashes."""
        for case in [] if self._slow_start else self._workload.cases:
            record(f"{case} alone", {"seconds": self._time(case, 1)})
        for rows, case in itertools.product(self._rows, self._workload.cases):
            if case not in self._endings:
                self._grow(case, max(rows // CASES[case]["num_beams"], 1), deadline)
                self._report(case, record)
        # A size's first run also takes its memory from the driver, so the best and the largest run again.
        again = [(case, self._best(case)) for case, seconds in self._seconds.items() if seconds]
        again += [(case, max(self._seconds[case])) for case, _ in again]
        for case, batch in dict.fromkeys(again):
            if time.monotonic() + (seconds := self._seconds[case][batch]) < deadline:
                self._seconds[case][batch] = min(seconds, self._time(case, batch))
                self._report(case, record, repeated=True)

    def _grow(self, case: str, batch: int, deadline: float) -> None:
        seconds = self._seconds[case]
        last = max(seconds, default=0)
        if last and time.monotonic() + seconds[last] * batch / last > deadline:
            self._endings[case] = "out of time"
            return
        try:
            if self._slow_start:
                self._time(case, batch)
            seconds[batch] = self._time(case, batch)
        except RuntimeError as error:
            if "out of memory" not in str(error):
                raise
            self._endings[case] = "out of memory"
            return
        if last and batch / seconds[batch] < _WORTHWHILE * last / seconds[last]:
            self._endings[case] = "no more gain"

    def _time(self, case: str, batch: int) -> float:
        sources = self._peer.prepare(list(itertools.islice(itertools.cycle(self._workload.sources), batch)))
        began = time.perf_counter()
        lengths = self._peer.generate(sources, CASES[case])
        seconds = time.perf_counter() - began
        check_lengths("summaries", lengths, NEW_TOKENS)
        return seconds

    def _best(self, case: str) -> int:
        return max(self._seconds[case], key=lambda batch: batch / self._seconds[case][batch])

    def _report(self, case: str, record: Record, repeated: bool = False) -> None:
        rates = {batch: batch / seconds for batch, seconds in self._seconds[case].items()}
        best = {"per_second": max(rates.values()), "batch": self._best(case)} if rates else {}
        record(case, best | {"sweep": rates, "ended": self._endings.get(case), "best_repeated": repeated})
