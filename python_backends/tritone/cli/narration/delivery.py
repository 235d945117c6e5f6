"""The files that a narration is delivered as: one, or a folder with one for each chapter or row."""

import argparse
import itertools
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from tritone.audio import encode_cover
from tritone.audio.encode_cover import Picture
from tritone.cli.narration import formats, names, output, selection
from tritone.cli.narration.document import Document
from tritone.cli.narration.mastering import Level, Mastering
from tritone.cli.narration.messages import log
from tritone.cli.narration.parts import Part
from tritone.cli.narration.progress import Speech
from tritone.cli.narration.script import Script
from tritone_client.errors import InvalidArgument, NothingToSay, TritoneError

# ACX takes -23 to -18 dB RMS, and peaks under -3 dB after encoding.
_ACX = Mastering(44_100, 192, Level(-20.0, "dB RMS", peak=-3.6), lead_in=1.0, tail=2.0)
_ACX_MINUTES = 120
_QUIETEST, _LOUDEST = -40, -10
_FLAGS = (
    "captions",
    "split_chapters",
    "format",
    "sample_rate",
    "bit_rate",
    "loudness",
    "rms",
    "preset",
    "cover",
)

_Spoken = Iterable[tuple[Part, Speech]]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="OUT",
        help="a .wav, .flac, .mp3, .opus or .m4b file to write; or a folder, for rows or --split-chapters",
    )
    parser.add_argument(
        "--captions", type=Path, metavar="FILE", help="a .srt or .vtt file to write; in a folder, srt or vtt"
    )
    group = parser.add_argument_group("the output")
    group.add_argument("--split-chapters", action="store_true", default=None, help="a file for each chapter")
    group.add_argument("--format", choices=[each[1:] for each in formats.SUFFIXES], help="in a folder (wav)")
    group.add_argument("--sample-rate", type=int, metavar="HZ", help="8000 to 48000 (the model's)")
    group.add_argument("--bit-rate", type=_kilobits, metavar="KBITS", help="of MP3, M4B (64) or Opus (32)")
    level = group.add_mutually_exclusive_group()
    level.add_argument("--loudness", type=float, metavar="LUFS", help="of each file, such as -16")
    level.add_argument("--rms", type=float, metavar="DB", help="each file's RMS level, such as -20")
    group.add_argument("--preset", choices=["acx"], help="MP3 as ACX takes it; in a folder, by chapter")
    group.add_argument("--cover", type=Path, metavar="FILE", help="a picture (an EPUB's own)")


def check(args: argparse.Namespace) -> None:
    """Refuse flags that have no output to act on."""
    if args.output:
        return
    if flag := next((name for name in _FLAGS if getattr(args, name) is not None), None):
        raise InvalidArgument(f"--{flag.replace('_', '-')} needs -o, the audio that it is for")
    if not args.play:
        raise InvalidArgument("give -o OUT to write a file, or --play to listen")


class Delivery:
    """Making one checks the flags and the paths, before hours of work."""

    def __init__(self, args: argparse.Namespace, script: Script) -> None:
        self.path: Path = args.output
        self._captions: Path | None = args.captions
        self._document, self._is_acx = script.document, args.preset == "acx"
        has_rows, is_file = script.parts[0].row is not None, self.path.suffix.lower() in formats.SUFFIXES
        self.is_folder = bool(
            args.split_chapters or (not is_file and (has_rows or args.preset or args.format))
        )
        if self.is_folder:
            self._suffix = f".{args.format or ('mp3' if self._is_acx else 'wav')}"
            self._check_folder()
        else:
            self._suffix = self.path.suffix.lower()
            output.check(self.path, self._captions)
            if args.format and f".{args.format}" != self._suffix:
                raise InvalidArgument(f"--format is for a folder: {self.path} has its own")
            if has_rows:
                log(f"The rows are joined in {self.path}. With a folder as -o, each has a file.")
        self._mastering = _mastering(args, self._suffix, timed=script.parts[0].cue is not None)
        self._cover = _cover(args.cover, self._document, self._suffix)

    def write(
        self, spoken: _Spoken, parts: Sequence[Part], chosen: list[int], refused: Mapping[str, str]
    ) -> None:
        """`spoken` has the `chosen` parts. A row that is in `refused` when it comes gets no file."""
        book = self._document.title or self.path.resolve().stem
        tags = {"title": book, "artist": self._document.author}
        if not self.is_folder:
            seconds = self._write(_unless(refused, spoken), self.path, self._captions, tags)
            log(f"Wrote {seconds:.1f} s of audio to {self.path}")
            return
        numbers = selection.chapter_numbers(parts)
        lengths, failures = [], 0
        numbered = zip(spoken, chosen, strict=True)
        for number, group in itertools.groupby(numbered, key=lambda each: numbers[each[1]]):
            pieces = (each for each, _ in group)
            part, _ = first = next(pieces)
            name = f"{number:0{max(len(str(numbers[-1])), 2)}} {names.safe(part.chapter or '')}".strip()
            name = f"{part.row.name if part.row else name}{self._suffix}"
            audio = self.path / os.fsdecode(name.encode())  # UTF-8 in any locale
            cues = self._captions and audio.with_suffix(f".{self._captions.name.lstrip('.').lower()}")
            own = {"title": part.chapter or book, "album": book, "track": f"{number}/{numbers[-1]}"}
            try:
                lengths.append(
                    self._write(_unless(refused, itertools.chain([first], pieces)), audio, cues, tags | own)
                )
            except NothingToSay:
                log(f"{audio} is left out: its text has nothing to say.")
            except _RowRefused as error:
                log(str(error))
                failures += 1
        if not (lengths or failures):
            raise NothingToSay("text has nothing to say")
        count = "1 file" if len(lengths) == 1 else f"{len(lengths)} files"
        log(f"Wrote {sum(lengths):.1f} s of audio to {count} in {self.path}")
        if failures:
            raise InvalidArgument(f"rows that were not spoken: {failures}")

    def _write(self, spoken: _Spoken, audio: Path, cues: Path | None, tags: dict[str, str]) -> float:
        seconds = output.write(spoken, audio, cues, tags, self._mastering, self._cover)
        if self._is_acx and seconds > 60 * _ACX_MINUTES:
            log(f"{audio} is over ACX's limit of {_ACX_MINUTES} minutes for a file.")
        return seconds

    def _check_folder(self) -> None:
        if not self.path.is_dir():
            if self.path.exists() or self.path.suffix.lower() in formats.SUFFIXES:
                raise InvalidArgument(f"several files need a folder as -o, and --format: not {self.path}")
            if not self.path.parent.is_dir():
                raise InvalidArgument(f"the folder {self.path.parent} does not exist")
        if self._captions and str(self._captions).lstrip(".").lower() not in ("srt", "vtt"):
            raise InvalidArgument("in a folder, each file has its own captions: give --captions srt, or vtt")
        formats.check(Path(f"audio{self._suffix}"))


class _RowRefused(InvalidArgument):
    pass


def _unless(refused: Mapping[str, str], spoken: _Spoken) -> Iterator[tuple[Part, Speech]]:
    for part, speech in spoken:
        if part.row and part.row.name in refused:
            raise _RowRefused(f"The row on line {part.row.line} is not spoken: {refused[part.row.name]}")
        yield part, speech


def _mastering(args: argparse.Namespace, suffix: str, timed: bool) -> Mastering:
    """A flag overrides the preset. A lead-in would move speech that is `timed` by subtitles."""
    if args.preset and suffix != ".mp3":
        raise InvalidArgument(f"--preset acx writes .mp3 files, not {suffix}")
    base = _ACX if args.preset else Mastering()
    level = base.level
    for flag, unit in ("loudness", "LUFS"), ("rms", "dB RMS"):
        if (decibels := getattr(args, flag)) is not None:
            if not _QUIETEST <= decibels <= _LOUDEST:
                raise InvalidArgument(f"--{flag} must be from {_QUIETEST} to {_LOUDEST} {unit}")
            level = level._replace(decibels=decibels, unit=unit) if level else Level(decibels, unit)
    kilobits = args.bit_rate or base.kilobits
    rate = formats.sample_rate(suffix, args.sample_rate or base.sample_rate, kilobits)
    if (rate or level) and not formats.has_pyav():
        raise TritoneError("a sample rate or a loudness needs PyAV: run `pip install av`")
    return Mastering(rate, kilobits, level, 0 if timed else base.lead_in, base.tail)


def _cover(file: Path | None, document: Document, suffix: str) -> Picture | None:
    if suffix == ".wav":
        if file:
            raise InvalidArgument("a .wav file cannot hold a cover")
        return None
    try:
        if file:
            return encode_cover.picture(file.read_bytes())
        return encode_cover.picture(document.cover.data) if document.cover else None
    except ValueError as error:
        if file:
            raise InvalidArgument(f"{file} cannot be the cover: {error}") from None
        log(f"The cover is left out: {error}. --cover sets another.")
        return None


def _kilobits(text: str) -> int:
    """As 192, 192k or 192000."""
    if not (found := re.fullmatch(r"([1-9]\d{0,2})(?:k|000)?", text.lower())):
        raise argparse.ArgumentTypeError("give kbit/s, such as 192")
    return int(found[1])
