"""Speak a text, or a whole book, into an audio file or aloud."""

import argparse
import contextlib
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tritone import families
from tritone.cli import inputs, launch, speech_family
from tritone.cli.narration import output, parts, plain, progress, speaker
from tritone.cli.narration.document import Document, has_words, one_line
from tritone.cli.narration.narrator import Narrator
from tritone.cli.narration.parts import Part
from tritone.cli.narration.player import Player
from tritone.cli.narration.progress import Speech
from tritone_client.client import Client
from tritone_client.errors import InvalidArgument

_NUMBERS = {"seed": int, "speed": float, "temperature": float}
_LENGTHS = {"min_tokens": "the fewest", "max_tokens": "the most"}
_CLONING = {
    "trim_silence": "trim the recordings' silence",
    "level_loudness": "level the recordings' loudness",
}
_NEEDS = {"pronunciations": ["pronunciations"], "speed": ["speed"], "voice_store": [*_CLONING]}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    inputs.add_text_arguments(parser)
    parser.add_argument(
        "-o", "--output", type=Path, metavar="OUT", help="a .wav, .flac, .mp3, .opus or .m4b file to write"
    )
    parser.add_argument("--captions", type=Path, metavar="FILE", help="a .srt or .vtt file to write")
    parser.add_argument("--play", action="store_true", help="play it as it streams; -o is then optional")
    parser.add_argument(
        "--voice",
        action="append",
        default=[],
        metavar="NAME-OR-FILE",
        help="a voice's name, or a recording to clone; repeat it for several recordings",
    )
    for name, description in _CLONING.items():
        parser.add_argument(
            f"--{name.replace('_', '-')}", action="store_true", default=None, help=description
        )
    parser.add_argument("--language", metavar="L", help="a code, or auto (an EPUB's own, or else en)")
    parser.add_argument("--pronunciations", type=Path, metavar="FILE", help="lines of: written = spoken")
    for name, kind in _NUMBERS.items():
        parser.add_argument(f"--{name}", type=kind, metavar="N")
    for name, bound in _LENGTHS.items():
        parser.add_argument(
            f"--{name.replace('_', '-')}", type=int, metavar="N", help=f"{bound} audio tokens in a segment"
        )
    speech_family.add_arguments(parser)


def run(args: argparse.Namespace) -> int:
    family = speech_family.choose(args)
    _check(args)
    document = inputs.document(args.file, args.encoding) if args.file else plain.read(args.text)
    if not (pieces := parts.split(document)):
        is_blank = not (document.code_blocks or any(chapter.paragraphs for chapter in document.chapters))
        raise InvalidArgument("text is empty" if is_blank else "text has nothing to say")
    if document.code_blocks:
        _log(f"Code blocks left out: {document.code_blocks}")
    voice, options = inputs.voices(args.voice), _options(args, document) | speech_family.options(args, family)
    speech = speech_family.abilities(family)
    for ability, flags in _NEEDS.items():
        if not getattr(speech, ability):
            speech_family.refuse(args, flags, f"is for {families.titles_with(ability)} alone")
    speech_family.check_voices(family, [voice])
    with contextlib.ExitStack() as outer:
        saved = outer.enter_context(progress.kept_for(args.output)) if args.output else None
        player = outer.enter_context(Player()) if args.play else None
        models = [f"{family.name}_stream" if player else family.name, *speech.stages]
        if player and not speech.voice_store:
            models.append(family.name)  # it names the checkpoint
        try:
            with launch.server_url(args, models) as url, Client(url) as client:
                earlier = saved and saved.files()
                if speech.voice_store:
                    who = speaker.computed(client, family.name, voice, speech_family.given(args, _CLONING))
                else:
                    if speech.cloning and not (voice or speech.named_voices) and len(pieces) > 1:
                        voice = speaker.own_voice(client, family.name, pieces, options, saved)
                    who = speaker.as_given(client, family.name, voice)
                narrator = Narrator(client, pieces, who, options, saved)
                if narrator.finished:
                    _log(f"Resuming: {len(narrator.finished)} of {len(pieces)} parts are already spoken.")
                elif saved and earlier:
                    _log(
                        f"Starting anew: {saved.folder} was made with another text, voice, model or settings."
                    )
                with contextlib.closing(narrator.play(player) if player else narrator.speak()) as spoken:
                    _deliver(args, document, pieces, spoken)
        except BaseException:
            if saved and saved.files():
                _log(f"The finished parts are in {saved.folder}. Run the command again to resume.")
            raise
    return 0


def _check(args: argparse.Namespace) -> None:
    if args.output:
        output.check(args.output, args.captions)
    elif args.captions:
        raise InvalidArgument("--captions needs -o, the audio file that they go with")
    elif not args.play:
        raise InvalidArgument("give -o OUT to write a file, or --play to listen")
    if str(args.file) == str(args.pronunciations) == "-":
        raise InvalidArgument("standard input can hold the text or the pronunciations, not both")


def _options(args: argparse.Namespace, document: Document) -> Any:
    options = speech_family.given(args, ["language", *_NUMBERS, *_LENGTHS])
    if document.language and not args.language:
        _log(f"Language: {document.language!r}, from the book. --language sets another.")
        options["language"] = document.language
    if args.pronunciations:
        options["pronunciations"] = inputs.text(args.pronunciations, args.encoding)
    return options


def _deliver(
    args: argparse.Namespace, document: Document, pieces: list[Part], spoken: Iterator[tuple[Part, Speech]]
) -> None:
    from tqdm import tqdm

    def counted() -> Iterator[tuple[Part, Speech]]:
        heard = False
        for part, speech in spoken:
            yield part, speech
            for text, start, end in speech.segments:
                if start == end and has_words(text):
                    bar.write(f"The model gave no speech for: {one_line(text)}", file=sys.stderr)
            heard = heard or bool(speech.pcm)
            bar.update(len(part.text))
        if not heard:
            raise InvalidArgument("text has nothing to say")

    total = sum(len(part.text) for part in pieces)
    hidden = True if len(pieces) == 1 else None  # None shows it on a terminal alone
    with tqdm(total=total, unit=" characters", unit_scale=True, disable=hidden) as bar:
        if not args.output:
            for _ in counted():
                pass
            return
        tags = {"title": document.title or args.output.stem, "artist": document.author}
        seconds = output.write(counted(), args.output, args.captions, tags)
    _log(f"Wrote {seconds:.1f} s of audio to {args.output}")


def _log(message: str) -> None:
    print(message, file=sys.stderr)
