"""Speak a text, or a whole book, into an audio file or aloud."""

import argparse
import contextlib
import secrets
import sys
from collections.abc import Generator, Iterator, Sequence
from pathlib import Path
from typing import Any

from tritone import families
from tritone.audio.encode import printable
from tritone.cli import inputs, launch, speech_family
from tritone.cli.narration import delivery, progress, script, selection
from tritone.cli.narration.casting import Casting
from tritone.cli.narration.delivery import Delivery
from tritone.cli.narration.document import Document, has_words
from tritone.cli.narration.messages import log
from tritone.cli.narration.narrator import Narrator, Redo
from tritone.cli.narration.parts import Part
from tritone.cli.narration.player import Player
from tritone.cli.narration.progress import Progress, Speech
from tritone.families.base import Family
from tritone.text import pronunciation
from tritone_client.errors import InvalidArgument

_NUMBERS = {"seed": int, "speed": float, "temperature": float}
_LENGTHS = {"min_tokens": "the fewest", "max_tokens": "the most"}
_CLONING = {
    "trim_silence": "trim the recordings' silence",
    "level_loudness": "level the recordings' loudness",
}
_NEEDS = {"pronunciations": ["pronunciations"], "speed": ["speed"], "voice_store": [*_CLONING]}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    inputs.add_text_arguments(parser, "text, Markdown, HTML or EPUB; SRT or VTT; CSV or JSON Lines")
    delivery.add_arguments(parser)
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
    group = parser.add_argument_group("chapters and retakes")
    group.add_argument("--list-chapters", action="store_true", help="print their numbers, and speak nothing")
    group.add_argument("--chapters", metavar="LIST", help="speak only these, such as 1,4-6,9-")
    group.add_argument("--skip-footnotes", action="store_true", help="leave out footnotes and endnotes")
    group.add_argument("--keep", action="store_true", help="keep the parts, to speak only what changes")
    group.add_argument(
        "--redo",
        action="append",
        default=[],
        metavar="WORDS",
        help="speak the sentence with these words again, with another seed; repeat it for several",
    )
    group.add_argument("--redo-seed", type=int, metavar="N", help="that seed (random)")
    speech_family.add_arguments(parser)


def run(args: argparse.Namespace) -> int:
    family = speech_family.choose(args)
    _check(args, family)
    text = script.load(args.text, args.file, args.encoding, footnotes=not args.skip_footnotes)
    if args.list_chapters:
        titles = (part.chapter for part in text.parts if part.chapter is not None)
        lines = (f"{number}\t{printable(title)}\n" for number, title in enumerate(titles, 1))
        sys.stdout.buffer.write("".join(lines).encode())
        return 0
    files = Delivery(args, text) if args.output else None
    options = _options(args, text.document) | speech_family.options(args, family)
    cloning = speech_family.given(args, [*_CLONING, "reference_text"])
    options.pop("reference_text", None)  # the voice that is made from it carries it
    casting = Casting(family, inputs.voices(args.voice), cloning, options)
    with contextlib.ExitStack() as stack:
        saved = stack.enter_context(_progress(args, files)) if files else None
        parts = (
            text.recut({source.text for source in saved.sources().values()}).parts if saved else text.parts
        )
        chosen = selection.chapters(args.chapters, parts)
        redo = _redo(args, parts, chosen)
        player = stack.enter_context(Player()) if args.play else None
        word_times = bool(args.captions or (saved and saved.is_kept))  # kept parts may get captions later
        client = stack.enter_context(launch.client(args, _models(args, family, word_times)))
        had_parts = saved and saved.files()
        cast, refused = casting.of_rows(client, [parts[number] for number in chosen], args.file)
        narrator = Narrator(
            client,
            parts,
            casting.narrator(client, parts, saved),
            options,
            saved,
            chosen=chosen,
            cast=cast,
            refused=refused,
            redo=redo,
            word_times=word_times,
        )
        if narrator.finished:
            log(f"Resuming: {len(narrator.finished)} of {len(chosen)} parts are already spoken.")
        elif saved and had_parts and not (args.chapters or narrator.reuses_anything()):
            log(f"Starting anew: {saved.folder} was made with another text, voice, model or settings.")
        spoken = stack.enter_context(
            contextlib.closing(narrator.play(player) if player else narrator.speak())
        )
        shown = stack.enter_context(contextlib.closing(_shown(spoken, [parts[number] for number in chosen])))
        if files:
            files.write(shown, parts, chosen, narrator.refused)
        elif not sum(bool(speech.pcm) for _, speech in shown):
            raise InvalidArgument("text has nothing to say")
    return 0


def _check(args: argparse.Namespace, family: Family) -> None:
    if not args.list_chapters:
        delivery.check(args)
    if (args.keep or args.redo) and not args.output:
        raise InvalidArgument("--keep and --redo need -o, beside which the parts are kept")
    if args.redo_seed is not None and not args.redo:
        raise InvalidArgument("--redo-seed needs --redo")
    if str(args.file) == str(args.pronunciations) == "-":
        raise InvalidArgument("standard input can hold the text or the pronunciations, not both")
    for ability, flags in _NEEDS.items():
        if not getattr(speech_family.abilities(family), ability):
            speech_family.refuse(args, flags, f"is for {families.titles_with(ability)} alone")


def _options(args: argparse.Namespace, document: Document) -> Any:
    options = speech_family.given(args, ["language", *_NUMBERS, *_LENGTHS])
    if document.language and not args.language:
        log(f"Language: {document.language!r}, from the book. --language sets another.")
        options["language"] = document.language
    if args.pronunciations:
        options["pronunciations"] = inputs.text(args.pronunciations, args.encoding)
        pronunciation.parse(options["pronunciations"])  # before a private server is started
    return options


def _redo(args: argparse.Namespace, parts: list[Part], chosen: list[int]) -> Redo:
    places = selection.places(args.redo, parts, chosen)
    seed = secrets.randbelow(10**6) if args.redo_seed is None else args.redo_seed
    if places:
        log(f"Redoing with --redo-seed {seed}.")
    return Redo(places, seed)


def _models(args: argparse.Namespace, family: Family, word_times: bool) -> list[str]:
    speech = speech_family.abilities(family)
    # Playing needs the whole-utterance model too for retakes, and where only that names the checkpoint.
    whole = [family.name] if args.output or not speech.voice_store else []
    stream = [f"{family.name}_stream"] if args.play else []
    return [*whole, *stream, *speech.stages, *(speech.word_stages if word_times else ())]


@contextlib.contextmanager
def _progress(args: argparse.Namespace, files: Delivery) -> Iterator[Progress]:
    with contextlib.ExitStack() as stack:
        if files.is_folder and not files.path.exists():
            files.path.mkdir()
            stack.callback(_remove_if_empty, files.path)
        saved = stack.enter_context(progress.kept_for(files.path, args.keep or bool(args.redo)))
        try:
            yield saved
        except BaseException:
            if saved.files():
                log(f"The finished parts are in {saved.folder}. Run the command again to resume.")
            raise
        if saved.is_kept:
            log(f"The parts stay in {saved.folder}, for retakes. Delete it when you are done.")


def _remove_if_empty(folder: Path) -> None:
    with contextlib.suppress(OSError):
        folder.rmdir()


def _shown(
    spoken: Iterator[tuple[Part, Speech]], parts: Sequence[Part]
) -> Generator[tuple[Part, Speech], None, None]:
    from tqdm import tqdm

    total = sum(len(part.text) for part in parts)
    hidden = True if len(parts) == 1 else None  # None shows it on a terminal alone
    with tqdm(total=total, unit=" characters", unit_scale=True, disable=hidden) as bar:
        for part, speech in spoken:
            for text, start, end in speech.segments:
                if start == end and has_words(text):
                    log(f"The model gave no speech for: {text}")
            bar.update(len(part.text))
            yield part, speech
