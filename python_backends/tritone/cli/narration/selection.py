"""The chapters that `--chapters` chooses, and the places that `--redo` names."""

import itertools
import re
from collections.abc import Collection, Iterable, Sequence

from tritone.cli.narration.parts import Part
from tritone.cli.narration.splice import Span
from tritone.text.characters import LETTER, cleaned
from tritone_client.errors import InvalidArgument

_RANGE = re.compile(r"(\d{1,9})?(?:([-–])(\d{1,9})?)?")
_BETWEEN_WORDS = r"(?:&#?\w{2,8};|<[^<>]*+>|[\W_])*"


def chapter_numbers(parts: Iterable[Part]) -> list[int]:
    """For each part, from 1."""
    return list(itertools.accumulate(int(part.chapter is not None) for part in parts))


def chapters(listing: str | None, parts: Sequence[Part]) -> list[int]:
    """The numbers of the parts in chapters such as `1,4-6,9-`."""
    numbers = chapter_numbers(parts)
    if listing is None:
        return list(range(len(parts)))
    chosen: set[int] = set()
    for item in listing.replace(" ", "").split(","):
        found = _RANGE.fullmatch(item)
        if not found or not (found[1] or found[3]):
            raise InvalidArgument(f"--chapters takes numbers and ranges, such as 1,4-6,9-: {item!r}")
        first = int(found[1] or 1)
        last = int(found[3] or numbers[-1]) if found[2] else first
        if not 1 <= first <= last <= numbers[-1]:
            raise InvalidArgument(
                f"--chapters {item} is not within 1-{numbers[-1]}; --list-chapters shows them"
            )
        chosen.update(range(first, last + 1))
    return [at for at, number in enumerate(numbers) if number in chosen]


def places(phrases: Iterable[str], parts: Sequence[Part], chosen: Collection[int]) -> dict[int, list[Span]]:
    """Where each phrase is, by the number of its part. Case and punctuation need not match."""
    found: dict[int, list[Span]] = {}
    for phrase in phrases:
        if not (words := re.findall(r"[^\W_]+", cleaned(phrase))):
            raise InvalidArgument("--redo needs some words of the sentence")
        pattern = re.compile(rf"(?<!{LETTER}|\d){_BETWEEN_WORDS.join(words)}(?!{LETTER}|\d)", re.IGNORECASE)
        matches = [(at, match.span()) for at in chosen for match in pattern.finditer(parts[at].text)]
        if not matches:
            raise InvalidArgument(f"--redo {phrase!r} is not in the text: give words from one sentence")
        if len(matches) > 1:
            raise InvalidArgument(
                f"--redo {phrase!r} is in {len(matches)} places: give more of its words, or --chapters"
            )
        found.setdefault(matches[0][0], []).append(matches[0][1])
    return found
