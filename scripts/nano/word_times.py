"""How far a checkpoint's word times are from wav2vec2's forced alignment of the same audio."""

import argparse
import re
from collections.abc import Sequence

import numpy as np
import torch
import torchaudio
from transformers import AutoModelForCTC, AutoProcessor

from tritone.audio.resample import resample
from tritone.cli import launch
from tritone.cli.bench.workload import everyday_sentences
from tritone.core.tensors import Array
from tritone_client import Audio, Client

_RATE = 16_000


class ForcedAligner:
    def __init__(self, model: str) -> None:
        self._processor = AutoProcessor.from_pretrained(model)
        self._model = AutoModelForCTC.from_pretrained(model).eval()

    @torch.inference_mode()
    def times(self, audio: Audio, words: Sequence[str]) -> Array:
        """Each word's start and end, in seconds. The words must be spelled out."""
        samples = resample(torch.tensor(audio.samples), audio.sample_rate, _RATE)
        features = self._processor(samples, sampling_rate=_RATE, return_tensors="pt")
        emissions = self._model(**features).logits.log_softmax(-1)
        tokenizer = self._processor.tokenizer
        spelled = [re.sub("[^A-Z']", "", word.upper()) for word in words]
        targets = torch.tensor([tokenizer.convert_tokens_to_ids(list("|".join(spelled)))])
        path, scores = torchaudio.functional.forced_align(emissions, targets, blank=tokenizer.pad_token_id)
        letters = torchaudio.functional.merge_tokens(path[0], scores[0], blank=tokenizer.pad_token_id)
        ends = np.cumsum([len(word) + 1 for word in spelled]) - 1
        frames = [
            (letters[end - len(word)].start, letters[end - 1].end)
            for word, end in zip(spelled, ends, strict=True)
        ]
        return np.array(frames) * self._model.config.inputs_to_logits_ratio / _RATE
