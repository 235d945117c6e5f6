"""Word error rate: Whisper's transcript of a server's speech, against the text that was sent."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from tritone.cli.bench.workload import Workload
from tritone_client.client import Client
from tritone_client.errors import TritoneError
from tritone_client.types import Audio

_RATE = 16000
_BATCH = 8


def synthesize(url: str, workload: Workload, concurrency: int, prefix: str = "") -> list[Audio]:
    """Speak each text once. The voices rotate and the seeds are fixed, so that two runs can be compared."""

    def speak(number: int) -> Audio:
        request = workload.request_for(workload.texts[number], workload.voices[number % len(workload.voices)])
        if not workload.model.endswith("_stream"):
            return client.speak(**request, seed=number)
        chunks = list(client.stream(**request, seed=number))
        return Audio(np.concatenate([chunk.samples for chunk in chunks]), chunks[0].sample_rate)

    with Client(url, prefix=prefix) as client, ThreadPoolExecutor(concurrency) as threads:
        return list(threads.map(speak, range(len(workload.texts))))


class Transcriber:
    def __init__(self, whisper: str) -> None:
        """`whisper` is a hub id or a folder."""
        try:
            import jiwer
            import soxr
            import torch
            import transformers
        except ImportError as error:
            raise TritoneError(f"--wer needs {error.name}: install Tritone's `wer` extra") from None
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        self._align, self._resample = jiwer.process_words, soxr.resample
        self._processor = transformers.WhisperProcessor.from_pretrained(whisper)
        self._model = transformers.WhisperForConditionalGeneration.from_pretrained(
            whisper, dtype=torch.float32
        )
        self._model.to("cuda" if torch.cuda.is_available() else "cpu")

    def transcribe(self, speech: Sequence[Audio]) -> list[str]:
        return [text for at in range(0, len(speech), _BATCH) for text in self._run(speech[at : at + _BATCH])]

    def score(self, texts: Sequence[str], heard: Sequence[str]) -> dict[str, Any]:
        """Both sides go through Whisper's normaliser, so that case, marks and spellings do not count."""
        refs, hyps = ([self._processor.tokenizer.normalize(text) for text in side] for side in (texts, heard))
        return {
            "word_error_rate": self._align(refs, hyps).wer,
            "misheard": [[texts[n], heard[n].strip()] for n in range(len(texts)) if refs[n] != hyps[n]],
        }

    def _run(self, speech: Sequence[Audio]) -> list[str]:
        waves = [self._resample(audio.samples, audio.sample_rate, _RATE) for audio in speech]
        options: dict[str, Any] = {}
        if long := any(audio.seconds > 30 for audio in speech):  # Whisper's window
            options = {"truncation": False, "padding": "longest"}
        features = self._processor(
            waves, sampling_rate=_RATE, return_tensors="pt", return_attention_mask=True, **options
        ).to(self._model.device)
        multilingual = getattr(self._model.generation_config, "is_multilingual", False)
        tokens = self._model.generate(
            **features, return_timestamps=long, language="en" if multilingual else None
        )
        return list(self._processor.batch_decode(tokens, skip_special_tokens=True))
