"""Whether a checkpoint loads and answers, keeps its values in half precision, and is understood."""

import contextlib
import os
import shutil
from collections.abc import Collection, Iterator, Mapping
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import tritonclient.grpc as triton

from tritone import families
from tritone.cli import launch, stage_calls
from tritone.cli.bench import wer, workload
from tritone.cli.checks import Finding
from tritone.families.base import ON_CPU, Family, Samples
from tritone.server import configs
from tritone.server.repository import assembled
from tritone_client import Audio, Client, TritoneError

_EXACT = "float32_"  # the prefix of the stages' copies that the served ones are compared with
_SENTENCES, _COMPARED_SENTENCES = 10, 2
_LEAST_LEVEL = 1e-3  # root mean square, which is -60 dB
_WORST_WORD_ERROR_RATE = 0.2  # ten sentences are few, and a broken model is near 1


def findings(
    chosen: Collection[Family], checkpoints: Mapping[str, str], voice: str | bytes, whisper: str
) -> Iterator[Finding]:
    with _repository(chosen) as repository, launch.private_server(repository, chosen, checkpoints) as url:
        with triton.InferenceServerClient(url) as server:
            version = server.get_server_metadata().version
        for ref in checkpoints.values():
            yield Finding("ok", "checkpoint", f"{ref} loads in Triton {version}")
        for family in chosen:
            try:
                yield from _speech(family, url, voice, whisper) if family.speech else _summary(family, url)
            except TritoneError as error:
                yield Finding("FAILED", family.title, str(error))


@contextlib.contextmanager
def _repository(chosen: Collection[Family]) -> Iterator[Path]:
    """The models as `serve` has them, and float32 copies on the CPU, where none of the GPU's kernels run."""
    with assembled(families.folders(chosen)) as repository:
        samples = [family.samples for family in chosen if family.samples]
        for stage, dtype in ((stage, each.dtype) for each in samples for stage in each.compared):
            config, exact = configs.read(served := repository / stage), repository / (_EXACT + stage)
            # Also without a GPU, since what half precision does to the weights is worth knowing beforehand.
            config.parameters["dtype"].string_value = os.environ.get("TRITONE_DTYPE") or dtype
            configs.write(served, config, served)
            config.parameters["dtype"].string_value = "float32"
            configs.set_group(config, ON_CPU)
            configs.write(shutil.copytree(served, exact), config, served)
        yield repository


def _speech(family: Family, url: str, voice: str | bytes, whisper: str) -> Iterator[Finding]:
    texts = workload.everyday_sentences()[:_SENTENCES]
    speech = wer.synthesize(url, workload.Workload(f"{family.name}_stream", texts, [voice]), len(texts))
    level = min(float(np.sqrt(np.mean(np.square(audio.samples)))) for audio in speech)
    text = f"{len(texts)} sentences gave {sum(audio.seconds for audio in speech):.1f} s of audio"
    audible = level > _LEAST_LEVEL
    yield Finding.of(audible, family.title, text if audible else f"{text}, and some of it is silent")
    if family.samples:
        yield from _precision(family.samples, url, texts[:_COMPARED_SENTENCES], voice)
    else:
        yield Finding("note", "half precision", f"not compared for {family.title}")
    yield _listening(texts, speech, whisper)


def _precision(samples: Samples, url: str, texts: list[str], voice: str | bytes) -> Iterator[Finding]:
    given = stage_calls.voice_input(voice) | {"seed": np.zeros(1, np.int64)}
    with stage_calls.calling(url) as served, stage_calls.calling(url, _EXACT) as exact:
        results = [
            samples.compare(served, exact, given | stage_calls.as_tensors(text=text)) for text in texts
        ]
    for comparisons in zip(*results, strict=True):
        stage, measure, _, least = comparisons[0]
        worst = np.min([each.value for each in comparisons])  # which keeps a NaN
        text = f"{stage} against float32: {measure} {worst:.7g}"
        advice = f", under {least}; set its parameter dtype, or TRITONE_DTYPE, to float32"
        yield Finding.of(passed := bool(worst >= least), "half precision", text if passed else text + advice)


def _listening(texts: list[str], speech: list[Audio], whisper: str) -> Finding:
    if find_spec("jiwer") is None:
        return Finding("note", "listening", "skipped: it needs Tritone's `wer` extra")
    try:
        transcriber = wer.Transcriber(whisper)
    except OSError as error:
        reason = str(error).partition("\n")[0]
        return Finding("FAILED", "listening", f"{whisper} did not load; give --whisper a folder: {reason}")
    figures = transcriber.score(texts, transcriber.transcribe(speech))
    text = f"{whisper} gets {figures['word_error_rate']:.1%} of the words wrong"
    if not (passed := figures["word_error_rate"] <= _WORST_WORD_ERROR_RATE):
        text += ", such as {1!r:.200} for {0!r}".format(*figures["misheard"][0])
    return Finding.of(passed, "listening", text)


def _summary(family: Family, url: str) -> Iterator[Finding]:
    with Client(url) as client:
        summary = client.summarize(" ".join(workload.everyday_sentences()[:_SENTENCES]), model=family.name)
    yield Finding.of(bool(summary.text), family.title, f"a summary has {len(summary.text)} characters")
