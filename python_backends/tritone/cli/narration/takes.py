"""Each part's take: the request that speaks it, its key on disk, and the earlier takes that it can reuse."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from tritone.cli.narration import splice
from tritone.cli.narration.parts import Part
from tritone.cli.narration.progress import Progress, Source, key
from tritone.cli.narration.pronunciations import Pronunciations
from tritone.cli.narration.speaker import Speaker
from tritone.text import pronunciation

_PHRASE = re.compile(r"[^\W_][^.!?,;:\n。！？，]*+")
_MOST_RELATED, _MOST_PLACES = 3, 20  # earlier takes to splice from, and to count a common phrase in
_MOST_SHIFT = 50  # parts


class Take(NamedTuple):
    part: Part
    key: str
    source: Source
    options: dict[str, Any]  # of its request


class Takes:
    """A key says what is spoken and not where, so a part that an edit has moved is still found."""

    def __init__(self, options: Mapping[str, Any], progress: Progress | None) -> None:
        self._options, self._progress = options, progress
        self._pronunciations = Pronunciations(pronunciation.parse(options.get("pronunciations", "")))
        self._unused: list[tuple[str, Source]] = []  # oldest first
        self._by_phrase: dict[tuple[str, str], list[int]] = defaultdict(list)

    def plan(self, parts: Sequence[Part], speaker: Speaker, cast: Mapping[str, Speaker]) -> list[Take]:
        """`cast` has the voices that rows name."""
        takes, repeats, number = [], Counter[str](), -1
        for part in parts:
            row = part.row
            number = 0 if row and part.chapter is not None else number + 1
            who = cast.get(row.voice, speaker) if row else speaker
            options = {**self._options, **(row.options if row else {})}
            settings = {name: value for name, value in options.items() if name != "pronunciations"}
            source = Source(part.text, key(who.identity | settings), self._pronunciations.used_in(part.text))
            repeats[content := key(source._asdict())] += 1  # a text that comes again gets its own take
            name = key({"content": content, "repeat": repeats[content]})
            seed = options["seed"] ^ number if "seed" in options else None
            takes.append(Take(part, name, source, options | who.options | {"seed": seed}))
        if self._progress:
            stored = self._progress.sources()
            self._migrate(takes, speaker, {path.stem for path in self._progress.files()} - stored.keys())
            self._index(stored, {take.key for take in takes})
        return takes

    def related(self, take: Take) -> list[tuple[str, Source]]:
        """Stored takes that this one replaces or shares phrases with, newest first, and their keys."""
        assert self._progress is not None
        if take.options.get("language", "").lower() == "auto":  # a sentence alone may seem another language
            return []
        if self._progress.has(take.key):
            return [(take.key, take.source)]
        shared = Counter[int]()
        for phrase in set(_PHRASE.findall(take.source.text)):
            for at in self._by_phrase.get((take.source.settings, phrase), [])[-_MOST_PLACES:]:
                shared[at] += len(phrase)
        closest = sorted(shared, key=lambda at: (shared[at], at))[-_MOST_RELATED:]
        return [self._unused[at] for at in sorted(closest, reverse=True)]

    def clips(self, take: Take) -> Iterator[list[splice.Clip]]:
        """The segments of each related take that today's pronunciations leave as they were."""
        assert self._progress is not None
        for name, source in self.related(take):
            then, now = Pronunciations(source.pronunciations), self._pronunciations
            found = splice.clips(source.text, self._progress.load(name))
            yield [clip for clip in found if then.used_in(clip.text) == now.used_in(clip.text)]

    def _migrate(self, takes: list[Take], speaker: Speaker, old_keys: set[str]) -> None:
        """Format 1's key has a part's own seed, and so its place, where today's reading may not put it."""
        assert self._progress is not None
        settings, seed = key({**speaker.identity, **self._options}), self._options.get("seed")
        shifts = [0] if seed is None else sorted(range(-_MOST_SHIFT, _MOST_SHIFT + 1), key=abs)
        for number, take in enumerate(takes):
            for shift in shifts if old_keys and not self._progress.has(take.key) else ():
                own_seed = None if seed is None else seed ^ (number + shift)
                if (old := key({"settings": settings, "text": take.part.text, "seed": own_seed})) in old_keys:
                    self._progress.migrate(old, take.key, take.source)
                    old_keys.remove(old)
                    break

    def _index(self, stored: Mapping[str, Source], in_use: Collection[str]) -> None:
        self._unused = [(name, source) for name, source in stored.items() if name not in in_use]
        for at, (_, source) in enumerate(self._unused):
            for phrase in set(_PHRASE.findall(source.text)):
                self._by_phrase[source.settings, phrase].append(at)
