"""A user's list of words and how to say them."""

import re
from collections.abc import Mapping

from tritone.core import tensors
from tritone.core.errors import InvalidArgumentError, quoted
from tritone.text.characters import LETTER, cleaned, lower, unstyled
from tritone.text.reading import Replacement

MOST_ENTRIES = 10_000
LONGEST_WRITTEN, LONGEST_SPOKEN = 100, 200  # characters
MOST_ADDED = 1_000_000  # characters that a list may add to one text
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


class Pronunciations:
    """Finds a list's entries in the passages of one text, in time that does not grow with the list."""

    def __init__(self, entries: Mapping[str, str]) -> None:
        _check(entries)
        self._exact = {_plain(written): _plain(spoken) for written, spoken in entries.items()}
        # An entry in capitals is an acronym: "US" is not "us".
        self._any_case = {lower(key): spoken for key, spoken in self._exact.items() if not key.isupper()}
        self._beginnings = {
            key[: token.end()] for key in map(lower, self._exact) for token in _TOKEN.finditer(key)
        }
        self._added = 0

    def find(self, text: str) -> list[Replacement]:
        """Where entries overlap, the first wins, and then the longest."""
        text = text.replace("’", "'")
        folded = lower(text)
        found: list[Replacement] = []
        ends = [token.end() for token in _TOKEN.finditer(text)]
        for number, start in enumerate([0, *ends]):
            if found and start < found[-1].end:
                continue
            longest = None
            for end in ends[number : number + LONGEST_WRITTEN]:
                if folded[start:end] not in self._beginnings:
                    break
                spoken = self._exact.get(text[start:end], self._any_case.get(folded[start:end]))
                longest = longest if spoken is None else Replacement(start, end, spoken)
            if longest:
                found.append(longest)
                self._added += len(longest.words) - (longest.end - start)
                if self._added > MOST_ADDED:
                    raise InvalidArgumentError(
                        f"pronunciations add over {MOST_ADDED:,} characters to the text"
                    )
        return found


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
