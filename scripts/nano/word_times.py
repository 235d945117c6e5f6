"""How far a checkpoint's word times are from wav2vec2's forced alignment of the same audio."""

import argparse
import itertools
import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import torch
import torchaudio
from transformers import AutoModelForCTC, AutoProcessor

from tritone import families
from tritone.audio.resample import resample
from tritone.cli import launch
from tritone.cli.bench.workload import everyday_sentences
from tritone.core.tensors import Array
from tritone.serving.word_times import PROPORTIONAL, WordTime, proportional
from tritone.text.normalize import read
from tritone.text.types import Segment
from tritone_client import Audio, Client, SpeechOptions, Word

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


def _errors(aligner: ForcedAligner, speech: Audio) -> dict[str, Array]:
    """Each way's starts and ends, less wav2vec2's. The estimate is the server's own, for the same audio."""
    reference = aligner.times(speech, [word.text for word in speech.words])
    estimate = [
        word
        for each in speech.segments
        for word in proportional(Segment(read(each.text, "en").text, each.text), 0, each.start, each.end)
    ]
    ways: dict[str, Sequence[Word | WordTime]] = {speech.word_alignment: speech.words, PROPORTIONAL: estimate}
    return {
        way: np.array([(word.start, word.end) for word in words]) - reference for way, words in ways.items()
    }


def _speak(client: Client, text: str, voice: str, streamed: bool) -> Audio:
    options: SpeechOptions = {"voice": voice, "seed": 1, "word_timestamps": True}
    if not streamed:
        return client.speak(text, **options)
    chunks = list(client.stream(text, **options))
    return Audio(
        np.concatenate([chunk.samples for chunk in chunks]),
        chunks[0].sample_rate,
        tuple(segment for chunk in chunks for segment in chunk.segments),
        words=[word for chunk in chunks for word in chunk.words],
        word_alignment=max(chunk.word_alignment for chunk in chunks),
    )


def main(args: argparse.Namespace) -> None:
    with launch.server_url(args, families.default().models) as url, Client(url) as client:
        voices = itertools.cycle(voice.name for voice in client.voices() if voice.kind == "built-in")
        speech = [_speak(client, text, next(voices), args.stream) for text in everyday_sentences()]
    aligner, found = ForcedAligner(args.wav2vec2), defaultdict(list)
    for audio in speech:
        for way, errors in _errors(aligner, audio).items():
            found[way].append(errors)
    print("In ms. The mean and the 95th percentile are of absolute errors, once the offset is removed.")
    for way, sentences in found.items():
        for edge, errors in zip(("starts", "ends"), 1000 * np.concatenate(sentences).T, strict=True):
            spread = abs(errors - errors.mean())
            print(
                f"{way} {edge}, {len(errors)} words in {len(sentences)} sentences: mean {spread.mean():.0f}, "
                f"95th percentile {np.percentile(spread, 95):.0f}, offset {errors.mean():+.0f}"
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    launch.add_server_arguments(parser)
    parser.add_argument("--stream", action="store_true", help="call xtts_stream instead of xtts")
    parser.add_argument("--wav2vec2", default="facebook/wav2vec2-base-960h")
    main(parser.parse_args())
