"""The figures of nano's model card: word error rates through a real server, beside those of the teachers."""

import argparse
import json
import re
import tempfile
import time
import urllib.request
from pathlib import Path

import numpy as np
import piper
import teacher

from tritone import families
from tritone.cli.bench.wer import Transcriber, synthesize
from tritone.cli.bench.workload import Workload, everyday_sentences
from tritone.families.base import shipped_repository
from tritone.server.address import Address
from tritone.server.process import Server
from tritone.server.repository import loading
from tritone_client import Audio

TEXTS = everyday_sentences()
WAYS = [("xtts_stream", 1), ("xtts", 1), ("xtts_stream", 64), ("xtts", 64), ("xtts_ensemble", 64)]


def nano(model: str) -> dict[str, list[Audio]]:
    speech, address = {}, Address.private()
    with (
        tempfile.TemporaryDirectory() as scratch,
        Server(
            address,
            shipped_repository(),
            {"TRITONE_MODEL": model},
            loading(families.default().models),
            Path(scratch, "log"),
        ),
    ):
        for target, callers in WAYS:
            began, name = time.monotonic(), f"{target} x{callers}"
            speech[name] = synthesize(address.grpc_url, Workload(target, TEXTS, [*teacher.VOICES]), callers)
            speed = sum(audio.seconds for audio in speech[name]) / (time.monotonic() - began)
            print(f"{name}: {speed:.1f} times real time, {_run_ons(address)} run-ons so far", flush=True)
    return speech


def teachers(folder: Path) -> list[Audio]:
    """With Piper's own text front end and default settings."""
    voices = [piper.PiperVoice.load(teacher.path_of(folder, voice)) for voice in teacher.VOICES]
    spoken = (voices[number % len(voices)].synthesize(text) for number, text in enumerate(TEXTS))
    return [Audio(np.concatenate([c.audio_float_array for c in chunks]), teacher.RATE) for chunks in spoken]


def main(args: argparse.Namespace) -> None:
    speech = nano(args.model) | {"piper": teachers(args.folder)}
    transcriber, first = Transcriber(args.whisper), next(iter(speech.values()))
    transcripts = transcriber.transcribe(first)
    for name, own in speech.items():
        # Whisper takes seconds for a sentence, so it does not transcribe the same audio twice.
        new = [number for number in range(len(TEXTS)) if not _same(own[number], first[number])]
        heard = dict(enumerate(transcripts)) | dict(
            zip(new, transcriber.transcribe([own[n] for n in new]), strict=True)
        )
        figures = transcriber.score(TEXTS, list(heard.values()))
        print(name, f"({len(new)} differ from the first way)", json.dumps(figures), flush=True)


def _same(a: Audio, b: Audio) -> bool:
    """To 60 dB."""
    if len(a.samples) != len(b.samples):
        return False
    return bool(np.square(a.samples - b.samples).sum() < 1e-6 * np.square(b.samples).sum())


def _run_ons(address: Address) -> int:
    time.sleep(1)  # metrics are reported a few times a second
    with urllib.request.urlopen(f"http://{address.host}:{address.metrics}/metrics") as response:
        [count] = re.findall(r"(?m)^tritone_engine_run_ons_total\S* (\d+)", response.read().decode())
    return int(count)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the recipe's working folder, which holds the teachers")
    parser.add_argument("--model", default="nano")
    parser.add_argument("--whisper", default="openai/whisper-small")
    main(parser.parse_args())
