"""A changed part made from the unchanged segments of earlier ones, and new speech for the rest."""

import html
import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from tritone.cli.narration.document import BREAK, has_words
from tritone.cli.narration.parts import PARAGRAPH_PAUSE
from tritone.cli.narration.progress import Speech, Timed

_GAP = "\n\n"  # between paragraphs; here every text also starts with one
_CHARACTER = re.compile(rf"({BREAK.pattern})|&#?\w{{2,8}};|\S", re.IGNORECASE)
_LEAD = re.compile(rf"(?:{BREAK.pattern}|[\W_])*+", re.IGNORECASE)
_TRAIL = re.compile(rf"{BREAK.pattern}[\W_]*+$", re.IGNORECASE)
_TAG = re.compile(r"<(?!break\b)[A-Za-z/!]", re.IGNORECASE)

Span = tuple[int, int]


class Clip(NamedTuple):
    """A segment of a part."""

    text: str  # as the part has it, with all that lies between it and the segment before
    pause: float  # that the server put before it, unless a break asked for it: that is in `speech`
    speech: Speech
    following: str = _GAP  # the text's next two characters


def clips(text: str, speech: Speech) -> list[Clip]:
    """None, if markup hides where the segments are in the text."""
    text, found = _GAP + text, []
    ends = _ends(text, [written for written, _, _ in speech.segments])
    begun, heard = 0, 0.0
    for end, segment in zip(ends, speech.segments, strict=False):
        own, (_, start, stop) = text[begun:end], segment
        if end == len(text):
            stop = len(speech.pcm) / 2 / speech.sample_rate
        if BREAK.search(_lead(own)):
            start, pause = heard, 0.0
        else:
            pause = start - heard if begun else PARAGRAPH_PAUSE
        found.append(Clip(own, pause, _excerpt(speech, segment, start, stop), text[end : end + 2] or _GAP))
        begun, heard = end, stop
    return found


def spliced(
    text: str, earlier: Iterable[list[Clip]], redo: list[Span], speak: Callable[[str], Speech]
) -> Speech:
    """`speak` gets what no clip has, and the segments at `redo`. The first of `earlier` is preferred."""
    whole = _GAP + text
    taken = [(start + len(_GAP), end + len(_GAP)) for start, end in redo]
    kept: list[tuple[int, Clip]] = []
    # A tag, such as SSML's, can change how the text within it sounds.
    for part in [] if _TAG.search(text) else earlier:
        done = 0
        for clip in part:
            if (start := whole.find(clip.text, done)) >= 0 and _fits(clip, whole, start):
                done = start + len(clip.text)
                if not any(start < stop and first < done for first, stop in taken):
                    taken.append((start, done))
                    kept.append((start, clip))
    if not kept:
        return speak(text)
    pieces = [
        piece
        if isinstance(piece, Clip)
        else Clip(piece, PARAGRAPH_PAUSE * _opens_paragraph(piece), speak(piece.strip()))
        for piece in _tiled(whole, sorted(kept, key=lambda each: each[0]))
    ]
    return _joined([piece for piece in pieces if piece.speech.sample_rate])


def _ends(text: str, segments: list[str]) -> list[int]:
    """Where each segment ends. The server drops signs, such as Markdown's, but no letter outside a tag."""
    characters = (found for found in _CHARACTER.finditer(text) if not found[1])
    ends = []
    for segment in segments:
        end = 0
        for wanted in "".join(segment.split()):
            for found in characters:
                if (character := html.unescape(found[0])) == wanted:
                    end = found.end()
                    break
                if character.isalnum():
                    return []
            else:
                return []
        ends.append(end)
    return [*ends[:-1], len(text)] if ends and all(ends) and not has_words(text[ends[-1] :]) else []


def _fits(clip: Clip, text: str, start: int) -> bool:
    """Whether the clip begins and ends there as it did in its own part."""
    following = text[start + len(clip.text) :][:2] or _GAP
    if not clip.text[0].isspace() and (text[start - 1].isalnum() or text[start - 1].isspace()):
        return False
    if _GAP in (following, clip.following) or text[start - 1 : start] == "\n":
        return following == _GAP and text[start - 1 : start] != "\n"
    return following[0].isspace() if clip.following[0].isspace() else not clip.text[-1].isalnum()


def _tiled(text: str, kept: list[tuple[int, Clip]]) -> Iterator[Clip | str]:
    """The clips and the texts between them. A text with no words takes a neighbour with it."""
    chosen, done = [], 0
    for start, clip in kept:
        if start == done or has_words(text[done:start]):
            chosen.append((start, clip))
            done = start + len(clip.text)
    if text[done:] and not has_words(text[done:]):
        del chosen[-1:]
    done = 0
    for start, clip in chosen:
        if start > done:
            yield text[done:start]
        yield clip
        done = start + len(clip.text)
    if text[done:]:
        yield text[done:]


def _joined(pieces: list[Clip]) -> Speech:
    rate, pcm = pieces[0].speech.sample_rate, bytearray()
    segments: list[Timed] = []
    words: list[Timed] = []
    for before, piece in itertools.pairwise([None, *pieces]):
        assert piece is not None
        if before and not _TRAIL.search(before.text):
            pcm += bytes(2 * round(piece.pause * rate))
        segments += _shifted(piece.speech.segments, len(pcm) / 2 / rate)
        words += _shifted(piece.speech.words, len(pcm) / 2 / rate)
        pcm += piece.speech.pcm
    return Speech(bytes(pcm), rate, segments, tuple(words))


def _excerpt(speech: Speech, segment: Timed, start: float, end: float) -> Speech:
    rate = speech.sample_rate
    words = [word for word in speech.words if segment[1] <= (word[1] + word[2]) / 2 < segment[2]]
    pcm = speech.pcm[2 * round(start * rate) : 2 * round(end * rate)]
    return Speech(pcm, rate, _shifted([segment], -start), tuple(_shifted(words, -start)))


def _shifted(timed: Iterable[Timed], seconds: float) -> list[Timed]:
    return [(text, start + seconds, end + seconds) for text, start, end in timed]


def _opens_paragraph(text: str) -> bool:
    return _GAP in _lead(text) and not BREAK.search(_lead(text))


def _lead(text: str) -> str:
    """What comes before the first word."""
    found = _LEAD.match(text)
    return found[0] if found else ""
