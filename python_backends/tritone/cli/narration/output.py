"""Parts joined into an audio file and its captions."""

import contextlib
import itertools
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from tritone.audio.encode_cover import Picture
from tritone.cli.narration import captions, formats
from tritone.cli.narration.mastering import Mastering, mastered
from tritone.cli.narration.parts import Part
from tritone.cli.narration.progress import Speech
from tritone.cli.narration.timeline import Timeline
from tritone_client.errors import InvalidArgument, NothingToSay

_AS_SPOKEN = Mastering()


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
    spoken: Iterable[tuple[Part, Speech]],
    audio: Path,
    cues: Path | None,
    tags: dict[str, str],
    mastering: Mastering = _AS_SPOKEN,
    cover: Picture | None = None,
) -> float:
    """Returns the audio's seconds. A failure leaves what was at both paths as it was."""
    spoken, opening = iter(spoken), []
    for part, speech in spoken:
        opening.append((part, speech))
        if speech.pcm:
            break
    else:
        raise NothingToSay("text has nothing to say")
    rate = speech.sample_rate
    new_rate = mastering.sample_rate or rate
    with (
        _replacing([audio, cues] if cues else [audio]) as files,
        contextlib.closing(
            formats.writer(files[0], audio.suffix, new_rate, tags, mastering.kilobits, cover)
        ) as writer,
    ):
        timeline = Timeline(rate, captions.Captions(files[1], cues.suffix) if cues else None)
        blocks = timeline.blocks(itertools.chain(opening, spoken), mastering.lead_in, mastering.tail)
        for block in mastered(blocks, rate, mastering, audio):
            writer.write(block)
        writer.finish(
            [(title or tags["title"], start, end) for title, start, end in timeline.chapters(new_rate)]
        )
    return timeline.samples / rate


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
