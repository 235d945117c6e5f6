"""A user's list of words and how to say them."""

import re
from collections.abc import Mapping, Sequence

from tritone.core import tensors
from tritone.core.errors import InvalidArgumentError, TooLargeError, quoted
from tritone.text.characters import LETTER, cleaned, lower, unstyled
from tritone.text.reading import READ, Replacement

MOST_ENTRIES = 10_000
LONGEST_WRITTEN, LONGEST_SPOKEN = 100, 200  # characters
# A list may add this many characters to a text, and this many more for each of its own, up to the last.
ADDED, ADDED_PER_CHARACTER, MOST_ADDED = 2000, 5, 1_000_000
# Likewise for the tokens at which an entry could still match. Prose has under one for each character.
_TRIED, _TRIED_PER_CHARACTER = 10_000, 4
_LONGEST_LISTING = 200_000


# An entry matches whole tokens, so that "cat" leaves "catalog" alone, and "1" leaves "1.5".
_TOKEN = re.compile(rf"{LETTER}++|[0-9]++(?:[.,][0-9]++)*+|.", re.S)


def of_request(inputs: tensors.Tensors) -> dict[str, str] | None:
    listing = tensors.string(inputs, "pronunciations", longest=_LONGEST_LISTING)
    return parse(listing) if listing else None


def parse(listing: str) -> dict[str, str]:
    """Lines of `written = spoken`. Blank lines, and those that begin with `# `, are skipped."""
    entries = {}
    for number, line in enumerate(listing.removeprefix("\ufeff").splitlines(), 1):
        written, equals, spoken = line.partition(" = " if " = " in line else "=")
        if not line.strip() or (line.split()[0] == "#" and written.strip() + equals.strip() != "#="):
            continue
        if not (equals and written.strip()):
            raise InvalidArgumentError(
                f"line {number} of pronunciations is not `written = spoken`: {quoted(line)}"
            )
        entries[written.strip()] = spoken.strip()
    _check(entries)
    return entries


def most_added(entries: Mapping[str, str], text: str) -> int:
    """A quick upper bound on the characters that a short list adds to a short text."""
    plain = lower(_plain(text))
    return sum(plain.count(lower(_plain(key))) * len(spoken) for key, spoken in entries.items())


class Pronunciations:
    """Finds a list's entries in the passages of one text, in time that does not grow with the list."""

    def __init__(self, entries: Mapping[str, str], characters: int = MOST_ADDED) -> None:
        """`characters` is the length of the text, which sets how much the list may add to it."""
        _check(entries)
        self._exact = {_plain(written): _plain(spoken) for written, spoken in entries.items()}
        # An entry in capitals is an acronym: "US" is not "us".
        self._any_case = {lower(key): spoken for key, spoken in self._exact.items() if not key.isupper()}
        self._beginnings = {
            key[: token.end()] for key in map(lower, self._exact) for token in _TOKEN.finditer(key)
        }
        self._added, self._most_added = 0, min(ADDED + ADDED_PER_CHARACTER * characters, MOST_ADDED)

    def find(self, text: str, given: Sequence[Replacement] = ()) -> list[Replacement]:
        """Where entries overlap, what is `given` wins, then the first, and then the longest."""
        text = _masked(text.replace("’", "'"), given)
        folded, tries = lower(text), _TRIED + _TRIED_PER_CHARACTER * len(text)
        found: list[Replacement] = []
        ends = [token.end() for token in _TOKEN.finditer(text)]
        for number, start in enumerate([0, *ends]):
            if found and start < found[-1].end:
                continue
            longest = None
            for end in ends[number : number + LONGEST_WRITTEN]:
                if folded[start:end] not in self._beginnings:
                    break
                tries -= 1
                spoken = self._exact.get(text[start:end], self._any_case.get(folded[start:end]))
                longest = longest if spoken is None else Replacement(start, end, spoken)
            if tries < 0:
                raise TooLargeError(
                    f"pronunciations begin to match at too many places, as at {quoted(text[start:], 20)}; "
                    "shorten the entries that repeat a sign or a word"
                )
            if longest:
                found.append(longest)
                self._added += max(len(longest.words) - (longest.end - start), 0)
                if self._added > self._most_added:
                    raise TooLargeError(
                        f"pronunciations add over {self._most_added:,} characters, the limit for this text"
                    )
        return [*found, *given]


def _masked(text: str, spans: Sequence[Replacement]) -> str:
    characters = list(text) if spans else []
    for start, end, _ in spans:
        characters[start:end] = READ * (end - start)
    return "".join(characters) or text


def _check(entries: Mapping[str, str]) -> None:
    if len(entries) > MOST_ENTRIES:
        raise InvalidArgumentError(
            f"pronunciations has {len(entries):,} entries; the limit is {MOST_ENTRIES:,}"
        )
    for written, spoken in entries.items():
        if not written.strip() or len(written) > LONGEST_WRITTEN or len(spoken) > LONGEST_SPOKEN:
            raise InvalidArgumentError(
                f"the pronunciation of {quoted(written)} must have 1 to {LONGEST_WRITTEN} written characters "
                f"and at most {LONGEST_SPOKEN} spoken ones"
            )


def _plain(text: str) -> str:
    return " ".join(unstyled(cleaned(text)).replace("’", "'").split())
