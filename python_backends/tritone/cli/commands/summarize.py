"""Summarise a text, and with --speak, say the summary."""

import argparse
import contextlib
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tritone import families
from tritone.cli import inputs, launch
from tritone.cli.narration import output
from tritone.cli.narration.parts import Part
from tritone.cli.narration.player import Player
from tritone.cli.narration.progress import Speech
from tritone.cli.speech_family import abilities
from tritone.families.base import Family
from tritone_client.errors import InvalidArgument
from tritone_client.types import Summary

_SEARCH = {
    "num_beams": (int, "1 is greedy, which --speak is unless this is given"),
    "min_length": (int, "the fewest tokens in each part's summary"),
    "max_length": (int, "the most"),
    "length_penalty": (float, "higher favours longer beams"),
    "no_repeat_ngram_size": (int, "0 allows any repeat"),
}
_SPEECH = {"seed": int, "speed": float}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    inputs.add_text_arguments(parser)
    search = parser.add_argument_group("generation; the defaults are the checkpoint's")
    for name, (kind, description) in _SEARCH.items():
        search.add_argument(f"--{name.replace('_', '-')}", type=kind, metavar="N", help=description)
    speech = parser.add_argument_group("speech")
    speech.add_argument("--speak", action="store_true", help="also say it; give -o or --play")
    speech.add_argument(
        "-o", "--output", type=Path, metavar="OUT", help="a .wav, .flac, .mp3, .opus or .m4b file to write"
    )
    speech.add_argument("--play", action="store_true", default=None, help="play it as it streams")
    speech.add_argument("--voice", action="append", metavar="NAME-OR-FILE", help="as in tritone speak")
    speech.add_argument("--language", metavar="L", help="the summary's: a code, or auto (en)")
    for name, kind in _SPEECH.items():
        speech.add_argument(f"--{name}", type=kind, metavar="N")
    launch.add_server_arguments(parser)
    launch.add_checkpoint_arguments(parser, _family())


def run(args: argparse.Namespace) -> int:
    _check(args)
    text = inputs.prose(args.file, args.encoding) if args.file else args.text
    if not text.strip():
        raise InvalidArgument("text is empty")
    options: Any = {name: getattr(args, name) for name in _SEARCH}
    if args.speak:
        _brief(args, text, options)
        return 0
    family = _family()
    with launch.client(args, [family.name, family.engine.model]) as client:
        _show(client.summarize(text, model=family.name, **options))
    return 0


def _family() -> Family:
    return next(family for family in families.installed().values() if family.summaries)


def _check(args: argparse.Namespace) -> None:
    for name in ("output", "play", "voice", "language", *_SPEECH):
        if getattr(args, name) is not None and not args.speak:
            raise InvalidArgument(f"--{name} needs --speak; the summary itself goes to standard output")
    if args.output:
        output.check(args.output, None)
    elif args.speak and not args.play:
        raise InvalidArgument("with --speak, give -o OUT to write a file, or --play to listen")


def _brief(args: argparse.Namespace, text: str, options: Any) -> None:
    def spoken() -> Iterator[tuple[Part, Speech]]:
        written = ""
        for number, (audio, piece) in enumerate(client.brief(text, model=model, **options)):
            written, pcm = written + piece.text, audio.pcm16()
            if player and pcm:
                player.play(pcm, audio.sample_rate)
            yield Part(piece.text, 0, chapter=None if number else ""), Speech(pcm, audio.sample_rate, [])
        _show(Summary(written, piece.parts))

    family = _family()
    assert family.summaries
    model, stages = family.summaries.spoken, abilities(families.default()).stages
    options |= {name: getattr(args, name) for name in ("language", *_SPEECH)}
    options["voice"] = inputs.voices(args.voice or [])
    with (
        Player() if args.play else contextlib.nullcontext() as player,
        launch.client(args, [model, family.engine.model, *stages]) as client,
    ):
        if not args.output:
            for _ in spoken():
                pass
            return
        seconds = output.write(spoken(), args.output, None, {"title": args.output.stem})
    print(f"Wrote {seconds:.1f} s of audio to {args.output}", file=sys.stderr)


def _show(summary: Summary) -> None:
    if summary.parts > 1:
        message = f"The text is too long for the model at once, so it is summarised in {summary.parts} parts."
        print(message, file=sys.stderr)
    print("\n".join(map(str.strip, summary.text.split("\n"))), flush=True)
