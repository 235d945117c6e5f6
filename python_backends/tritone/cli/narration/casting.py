"""The voices of a narration: the command's, and those that rows name."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from tritone.cli import speech_family
from tritone.cli.narration import speaker
from tritone.cli.narration.messages import log
from tritone.cli.narration.parts import Part
from tritone.cli.narration.progress import Progress
from tritone.cli.narration.speaker import Speaker
from tritone.families.base import Family
from tritone_client.client import Client
from tritone_client.errors import InvalidArgument, NotFound, Unavailable
from tritone_client.types import CloningOptions, Voice


class Casting:
    def __init__(
        self, family: Family, voice: str | list[bytes], cloning: CloningOptions, options: dict[str, Any]
    ) -> None:
        speech_family.check_voices(family, [voice])
        self._family, self._voice, self._cloning, self._options = family, voice, cloning, options
        self._speech = speech_family.abilities(family)

    def narrator(self, client: Client, parts: list[Part], progress: Progress | None) -> Speaker:
        voice, speech = self._voice, self._speech
        if speech.cloning and not (voice or speech.named_voices or speech.voice_store) and len(parts) > 1:
            voice = speaker.own_voice(client, self._family.name, parts, self._options, progress)
        found = self._speaker(client, voice)
        if isinstance(made := found.options["voice"], Voice) and made.preset == "" and len(parts) > 1:
            log("This checkpoint has no voice of its own, so the voice may change between sentences.")
        return found

    def of_rows(
        self, client: Client, parts: Iterable[Part], file: Path | None
    ) -> tuple[dict[str, Speaker], dict[str, str]]:
        """Speakers by the voice that a row gives, and by a row's name why it has none."""
        rows = [part.row for part in parts if part.row and part.row.voice]
        cast, causes = {}, {}
        for given in dict.fromkeys(row.voice for row in rows):
            assert file is not None
            try:
                voice = _beside(file, given)
                speech_family.check_voices(self._family, [voice])
                cast[given] = self._speaker(client, voice)
            except Unavailable:
                raise
            except (InvalidArgument, NotFound, OSError) as error:
                causes[given] = str(error)
        return cast, {row.name: causes[row.voice] for row in rows if row.voice in causes}

    def _speaker(self, client: Client, voice: str | list[bytes]) -> Speaker:
        if self._speech.voice_store:
            cloning = self._cloning.copy()
            if voice != self._voice:  # a row's
                cloning.pop("reference_text", None)
                cloning = {} if isinstance(voice, str) else cloning
            return speaker.computed(client, self._family.name, voice, cloning)
        return speaker.as_given(client, self._family.name, voice)


def _beside(file: Path, given: str) -> str | list[bytes]:
    """A recording, whose path starts from the folder of `file`, or else a voice's name."""
    if (path := file.parent / given.replace("\\", "/")).is_file():
        return [path.read_bytes()]
    if path.suffix.lower() in (".wav", ".flac", ".mp3", ".ogg", ".opus", ".m4a", ".webm"):
        raise NotFound(f"there is no recording {path}")
    return given
