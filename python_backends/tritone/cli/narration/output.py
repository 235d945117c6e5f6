"""Parts joined into an audio file and its captions."""

import contextlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from tritone.cli.narration import captions, formats
from tritone.cli.narration.parts import Part
from tritone.cli.narration.progress import Speech
from tritone_client.errors import InvalidArgument


def check(audio: Path, cues: Path | None) -> None:
    """Check the output paths, before hours of work."""
    formats.check(audio)
    if cues:
        captions.check(cues)
    for path in filter(None, (audio, cues)):
        if path.is_dir():
            raise InvalidArgument(f"{path} is a folder")
        if not path.parent.is_dir():
            raise InvalidArgument(f"the folder {path.parent} does not exist")


def write(
    spoken: Iterable[tuple[Part, Speech]], audio: Path, cues: Path | None, tags: dict[str, str]
) -> float:
    """Returns the audio's seconds. A failure leaves what was at both paths as it was."""
    with _replacing([audio, cues] if cues else [audio]) as files, contextlib.ExitStack() as stack:
        track = captions.Captions(files[1], cues.suffix) if cues else None
        starts: list[tuple[str, int]] = []
        writer, rate, at = None, 0, 0
        chapter = None
        for part, speech in spoken:
            chapter = chapter if part.chapter is None else part.chapter
            if not speech.pcm:
                continue
            if writer is None:
                rate = speech.sample_rate
                writer = stack.enter_context(
                    contextlib.closing(formats.writer(files[0], audio.suffix, rate, tags))
                )
            pause = silence(part, rate)
            at += len(pause) // 2
            if chapter is not None:
                starts.append((chapter or tags["title"], at if starts else 0))
                chapter = None
            if track:
                for text, start, end in speech.segments:
                    track.add(text, at / rate + start, at / rate + end)
            writer.write(pause + speech.pcm)
            at += len(speech.pcm) // 2
        assert writer is not None
        ends = [start for _, start in starts[1:]] + [at]
        writer.finish([(title, start, end) for (title, start), end in zip(starts, ends, strict=True)])
    return at / rate


def silence(part: Part, rate: int) -> bytes:
    return bytes(2 * round(part.pause * rate))


@contextlib.contextmanager
def _replacing(paths: list[Path]) -> Iterator[list[BinaryIO]]:
    """No path is replaced until every file is whole."""
    partials = [path.with_name(f"{path.name}.partial") for path in paths]
    try:
        with contextlib.ExitStack() as stack:
            files: list[BinaryIO] = [stack.enter_context(partial.open("wb")) for partial in partials]
            yield files
            for file in files:
                file.flush()
                os.fsync(file.fileno())  # the parts are about to be deleted
        for partial, path in reversed(list(zip(partials, paths, strict=True))):
            partial.replace(path)
    finally:
        for partial in partials:
            partial.unlink(missing_ok=True)
