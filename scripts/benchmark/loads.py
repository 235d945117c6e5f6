"""The measurements that everything.py makes of a running server."""

import contextlib
import itertools
import json
import re
import subprocess
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import monitor
import perf
from processes import TRITONE, Server, started, warm_gateway

from tritone.cli.bench import report, segments, workload
from tritone.cli.bench.call import Call
from tritone.cli.narration import parts
from tritone.cli.narration.markup import markdown
from tritone_client import Client, Unavailable

Figures = dict[str, Any]

VOICES = [f"noise-{number + 1}" for number in range(16)]
TOKENS_PER_CHARACTER = 1.45
LISTENER_WINDOWS = 3  # a listener's third segment is due only after about 30 s
_BENCH_START_SECONDS = 1.5
_BOOK_CHARACTERS, _CHAPTER_PARAGRAPHS = 100_000, 40
_LONG_RECORDING_SECONDS = 30


@dataclass
class Loads:
    server: Server
    card: monitor.Card
    scratch: Path
    seconds: float
    scale: float  # of the numbers of callers, and of the books' lengths

    def bench(self, *flags: str, callers: int = 1, warmup: float = 1, windows: float = 1) -> Figures:
        seconds = self.seconds * windows
        with (
            self._usage(_BENCH_START_SECONDS + warmup, seconds - _BENCH_START_SECONDS) as usage,
            self._bench(flags, callers, warmup, seconds) as process,
        ):
            output = process.communicate()[0]
        if not (result := self.scratch / "figures.json").exists():
            raise RuntimeError(output[-1000:])
        return dict(json.loads(result.read_bytes())) | {"usage": usage}

    def whole(self, *flags: str) -> Figures:
        return self.bench("--target=xtts", *flags, callers=768, warmup=4)

    def every_stage(self, segments: int) -> Figures:
        """Full load, while the longest segments go through the ensemble, in voices from long recordings."""
        text, done = "\n\n".join(workload.sentences()[:segments]), threading.Event()

        def others() -> int:
            with Client(self.server.url) as client:
                for number in itertools.count(1):
                    voice = workload.synthetic_recording(number, _LONG_RECORDING_SECONDS)
                    client.speak(text, voice=voice, model="xtts_ensemble", min_tokens=600, max_tokens=600)
                    if done.is_set():
                        break
            return number

        with ThreadPoolExecutor(1) as thread:
            ensemble = thread.submit(others)
            try:
                figures = self.bench("--target=xtts", "--word-timestamps", callers=768, warmup=2)
            finally:
                done.set()
        return figures | {"ensemble_requests": ensemble.result(), "recoveries": self.server.recoveries()}

    def live(self, callers: int, *flags: str) -> Figures:
        """The warm-up lasts as long as a sentence, so that the listeners are evenly spread."""
        return self.bench("--live", *flags, callers=callers, warmup=6)

    def gateway(self, kind: str) -> list[str]:
        """The flags for a load through the gateway."""
        warm_gateway(self.server)
        return [f"--gateway={self.server.gateway}", f"--format={kind}"]

    def listener(self) -> Figures:
        """One stream of ten paragraphs beside 768 callers of `xtts`, until it has all its audio."""
        count, seconds = self._scaled(10), LISTENER_WINDOWS * self.seconds
        text = "\n\n".join(itertools.islice(workload.paragraphs(workload.sentences()), count))
        lengths, call = _lengths([text]), Call(0)
        with (
            self._bench(["--target=xtts"], 768, 1, seconds + 60) as others,
            Client(self.server.url, timeout=seconds) as client,
        ):
            time.sleep(_BENCH_START_SECONDS + 2)
            with self._usage(0, seconds) as usage:
                began = time.monotonic()
                try:
                    for chunk in client.stream(text, voice=VOICES[0], **lengths):
                        call.chunks.append((time.monotonic() - began, chunk.seconds))
                except Unavailable:
                    if time.monotonic() - began < 0.99 * seconds:
                        raise
                    call.cancel(time.monotonic() - began)
            if others.poll() is not None:
                raise RuntimeError(f"the other callers stopped: {others.communicate()[0][-1000:]}")
        played = call.playback(report.FIRST_AUDIO_SECONDS)
        return {
            "underrun_seconds": played.underrun,
            "first_audio_p50_ms": 1000 * played.start,
            "audio_seconds": call.seconds,
            "wall_seconds": call.chunks[-1][0],
            "finished": not call.cancelled,
            "usage": usage,
        }

    def document(self) -> Figures:
        """Four streams, beside a request of 100,000 characters that is sent again whenever it ends."""
        text = " ".join(workload.sentences()[::2])[: self._scaled(_BOOK_CHARACTERS)]
        lengths, done, errors = _lengths([text]), threading.Event(), list[Exception]()
        audio = 0.0

        def narrate() -> None:
            nonlocal audio
            try:
                while not done.is_set():
                    for chunk in client.stream(text, **lengths):
                        audio += chunk.seconds
            except Exception as error:
                if not done.is_set():
                    errors.append(error)

        with Client(self.server.url) as client:
            began = time.monotonic()
            threading.Thread(target=narrate, daemon=True).start()
            try:
                figures = self.bench(callers=4)
            finally:
                done.set()
        if errors:
            raise errors[0]
        return figures | {"document_audio_seconds_per_second": audio / (time.monotonic() - began)}

    def speak(self, suffix: str) -> Figures:
        """`tritone speak` of 100,000 characters, from its start to its exit."""
        text = workload.book(workload.sentences(), self._scaled(_BOOK_CHARACTERS))
        chapters = "".join(
            f"# Chapter {number // _CHAPTER_PARAGRAPHS + 1}\n\n" * (number % _CHAPTER_PARAGRAPHS == 0)
            + f"{paragraph}\n\n"
            for number, paragraph in enumerate(text.split("\n\n"))
        )
        (book := self.scratch / "book.md").write_text(chapters, encoding="utf-8")
        tokens = _lengths([part.text for part in parts.split(markdown.read_markdown(chapters))])["max_tokens"]
        output = self.scratch / f"book.{suffix}"
        command = [*TRITONE, "speak", f"--url={self.server.url}", f"--file={book}", f"--output={output}"]
        command += [f"--voice={VOICES[0]}", f"--min-tokens={tokens}", f"--max-tokens={tokens}"]
        began, spoken, kept = time.monotonic(), 0.0, 0
        with (
            self._usage(0, float("inf")) as usage,
            started(command, stderr=subprocess.PIPE, text=True) as run,
        ):
            while run.poll() is None:
                if (count := len(list(self.scratch.glob(f"{output.name}.parts/*.speech")))) > kept:
                    spoken, kept = time.monotonic() - began, count
                time.sleep(0.05)
            seconds, messages = time.monotonic() - began, run.communicate()[1]
        if not (wrote := re.search(r"Wrote (\S+) s", messages)):
            raise RuntimeError(messages[-1000:])
        output.unlink()
        return {
            "wall_seconds": seconds,
            "speech_seconds": spoken,
            "audio_seconds": float(wrote[1]),
            "usage": usage,
        }

    def ljspeech(self, folder: Path) -> Figures:
        rows = (folder / "metadata.csv").read_text(encoding="utf-8").splitlines()
        (texts := self.scratch / "texts.txt").write_text(
            "\n".join(row.split("|")[1] for row in rows), "utf-8"
        )
        voices = [f"--voice={path}" for path in sorted(folder.glob("*.flac"))]
        return self.bench(f"--file={texts}", *voices, callers=64, warmup=2)

    def perf_analyzer(self) -> Figures:
        """Each model at concurrency 16, and `tritone bench` on the same texts to compare."""
        url, callers, windows = self.server.url, self._scaled(16), 1 / 4
        inputs = perf.write_inputs(url, self.scratch, VOICES)
        figures: Figures = {
            model: perf.measure(url, model, file, callers, self.seconds * windows)
            for model, file in inputs.items()
        }
        figures["first_response_p50_ms"] = perf.first_response_ms(url, inputs["xtts_stream"])
        (texts := self.scratch / "texts.txt").write_text("\n".join(perf.TEXTS), encoding="utf-8")
        for model in ("xtts", "xtts_stream"):
            own = self.bench(f"--target={model}", f"--file={texts}", callers=16, windows=windows)
            figures[model]["bench_requests_per_second"] = own["requests_per_second"]
        return figures

    @contextlib.contextmanager
    def _bench(
        self, flags: Any, callers: int, warmup: float, seconds: float
    ) -> Iterator[subprocess.Popen[str]]:
        (result := self.scratch / "figures.json").unlink(missing_ok=True)
        command = [*TRITONE, "bench", f"--tokens-per-character={TOKENS_PER_CHARACTER}", f"--json={result}"]
        command += [f"--warmup={min(warmup, max(1, 2 * seconds))}", f"--seconds={seconds}", *flags]
        given = {flag.partition("=")[0] for flag in flags}
        if "--gateway" not in given:
            command.append(f"--url={self.server.url}")
        if "--rate" not in given:
            command.append(f"--concurrency={self._scaled(callers)}")
        if not given & {"--voice", "--new-voices"}:
            command += [f"--voice={name}" for name in VOICES]
        if "--mix" in given:
            command.append(f"--book-characters={self._scaled(_BOOK_CHARACTERS)}")
        with started(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
            yield process

    def _usage(self, after: float, seconds: float) -> contextlib.AbstractContextManager[Figures]:
        return monitor.usage(self.card, self.server.pid, after, max(seconds, 0.5))

    def _scaled(self, count: int) -> int:
        return max(1, round(count * self.scale))


def _lengths(texts: list[str]) -> Any:
    """The tokens in each segment that give these requests the length of real speech."""
    count = sum(segments.count(text, "xtts", "en") for text in texts)
    tokens = round(TOKENS_PER_CHARACTER * sum(map(len, texts)) / count)
    return {"min_tokens": tokens, "max_tokens": tokens}
