"""Add, list, remove and import stored voices."""

import argparse
import contextlib
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from tritone import families
from tritone.cli import launch, speech_family
from tritone.voices import names
from tritone_client.client import Client
from tritone_client.errors import InvalidArgument
from tritone_client.types import Voice

_RECORDINGS = {".wav", ".flac", ".mp3", ".ogg", ".oga", ".opus", ".m4a", ".webm"}
_LATENTS = ("gpt_cond_latent", "speaker_embedding")

_Source = list[Path] | dict[str, Any]  # recordings, or one voice's JSON


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, metavar="ACTION")
    parsers = {}
    for action in (_add, _list, _remove, _import):
        name = action.__name__.lstrip("_")
        parsers[name] = actions.add_parser(name, help=action.__doc__, description=action.__doc__)
        parsers[name].set_defaults(action=action)
        speech_family.add_arguments(parsers[name], "voice_store", ["reference_text"] * (name == "add"))
    for name in ("add", "remove"):
        parsers[name].add_argument("name", metavar="NAME")
    parsers["add"].add_argument("files", type=Path, nargs="+", metavar="FILE")
    parsers["import"].add_argument("paths", type=Path, nargs="+", metavar="PATH")
    for name in ("add", "import"):
        parsers[name].add_argument("--replace", action="store_true", help="overwrite a voice of that name")
        parsers[name].add_argument(
            "--no-keep-audio",
            dest="keep_audio",
            action="store_false",
            help="store no recording; only this checkpoint can then speak the voice",
        )
        parsers[name].add_argument("--trim-silence", action="store_true", help="take silence out first")
        parsers[name].add_argument(
            "--level-loudness", action="store_true", help="even out the loudness first"
        )


def run(args: argparse.Namespace) -> int:
    family = speech_family.choose(args)
    if not speech_family.abilities(family).voice_store:
        raise InvalidArgument(f"only {families.titles_with('voice_store')} store voices")
    args.store, args.conditioning = f"{family.name}_voices", f"{family.name}_conditioning"
    return int(args.action(args) or 0)


def _add(args: argparse.Namespace) -> None:
    """Store a voice made from recordings of one speaker, or from Coqui's latent JSON."""
    name = names.checked(args.name)
    source: _Source = args.files
    if len(args.files) == 1 and args.files[0].suffix.lower() == ".json":
        (_, source), *others = _json_voices(args.files[0])
        if others:
            raise InvalidArgument(f"{args.files[0]} holds several voices; use `tritone voices import`")
    for file in args.files:
        file.stat()  # fails before a server starts
    with _client(args) as client:
        _store(client, name, source, args)


def _list(args: argparse.Namespace) -> None:
    """Print each voice's name and kind, with a tab between them."""
    with _client(args) as client:
        for voice in client.voices(model=args.store):
            print(f"{voice.name}\t{voice.kind}")


def _remove(args: argparse.Namespace) -> None:
    """Remove a stored voice, with its recordings, for every checkpoint."""
    launch.check_prefix(args)
    if args.url:
        with _client(args) as client:
            client.remove_voice(args.name, model=args.store)
    else:
        from tritone.voices.store import Store

        Store().remove(args.name)
    print(f"Removed {args.name}", file=sys.stderr)


def _import(args: argparse.Namespace) -> int:
    """Store a voice for each recording, subfolder of recordings and Coqui latent JSON that is given."""
    if not (entries := [entry for path in args.paths for entry in _entries(path)]):
        raise InvalidArgument(f"there is no recording or JSON file in {', '.join(map(str, args.paths))}")
    failures: list[str] = []
    added: set[str] = set()

    @contextlib.contextmanager
    def skipping(what: object) -> Iterator[None]:
        try:
            yield
        except (InvalidArgument, OSError) as error:
            failures.append(str(what))
            print(f"tritone: skipped {what}: {error}", file=sys.stderr)

    with _client(args) as client:
        for entry in entries:
            with skipping(entry):
                for name, source in _voices(entry):
                    with skipping(entry):
                        if names.canonical(name) in added:
                            raise InvalidArgument(f"another file here is also named {name}")
                        _store(client, name, source, args)
                        added.add(names.canonical(name))
    print(f"Imported {len(added)}, skipped {len(failures)}", file=sys.stderr)
    return int(bool(failures))


def _client(args: argparse.Namespace) -> contextlib.AbstractContextManager[Client]:
    return launch.client(args, [args.store, args.conditioning])


def _store(client: Client, name: str, source: _Source, args: argparse.Namespace) -> None:
    voice = _latents(source) if isinstance(source, dict) else source
    try:
        client.add_voice(
            name,
            voice,
            replace=args.replace,
            keep_audio=args.keep_audio,
            model=args.store,
            trim_silence=args.trim_silence,
            level_loudness=args.level_loudness,
            **speech_family.given(args, ["reference_text"]),
        )
    except InvalidArgument as error:
        message = str(error).replace("replace it", "give --replace").replace("set trim_", "give --trim-")
        for index, file in enumerate(source if isinstance(source, list) else []):
            message = message.replace(f"reference_audio[{index}]", str(file))
        raise InvalidArgument(message) from None
    print(f"Added {name}", file=sys.stderr)


def _entries(path: Path) -> list[Path]:
    """What holds a voice in a folder; or the file itself."""
    if not path.is_dir():
        path.stat()
        return [path]
    return [
        entry
        for entry in _visible(path)
        if (_recordings(entry) if entry.is_dir() else entry.suffix.lower() in {*_RECORDINGS, ".json"})
    ]


def _visible(folder: Path) -> list[Path]:
    return sorted(entry for entry in folder.iterdir() if not entry.name.startswith("."))


def _recordings(folder: Path) -> list[Path]:
    return [entry for entry in _visible(folder) if entry.suffix.lower() in _RECORDINGS]


def _voices(entry: Path) -> list[tuple[str, _Source]]:
    if entry.is_dir():
        return [(entry.name, _recordings(entry))]
    return _json_voices(entry) if entry.suffix.lower() == ".json" else [(entry.stem, [entry])]


def _json_voices(path: Path) -> list[tuple[str, _Source]]:
    """Coqui's server writes one voice as an object, and several as an object of them by name."""
    try:
        content = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise InvalidArgument(f"{path} is not JSON: {error}") from None
    if _is_voice(content):
        return [(path.stem, content)]
    if isinstance(content, dict) and content and all(map(_is_voice, content.values())):
        return list(content.items())
    raise InvalidArgument(f"{path} holds no voice: one needs {' and '.join(_LATENTS)}")


def _is_voice(content: object) -> bool:
    return isinstance(content, dict) and all(key in content for key in _LATENTS)


def _latents(content: dict[str, Any]) -> Voice:
    with contextlib.suppress(ValueError, TypeError, OverflowError):
        latent, embedding = (np.array(content[key], np.float32, ndmin=1) for key in _LATENTS)
        if latent.size and embedding.size:
            return Voice(latent, embedding)
    raise InvalidArgument(f"{' and '.join(_LATENTS)} must be arrays of numbers")
