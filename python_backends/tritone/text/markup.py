"""From a text with SSML, Markdown or a language model's markup to passages of plain text.

`resolve` decides what is markup, this module follows the tags that are left, and `markdown` reads the text
between them.
"""

import html
import re
from collections.abc import Generator
from typing import Any, NamedTuple, TypeVar

from tritone.core.errors import InvalidArgumentError, quoted
from tritone.text import limits, markdown
from tritone.text.characters import cleaned
from tritone.text.markdown import REMOVED, SENTENCE_END, has_words
from tritone.text.resolve import HONOURED, Resolver, answer, as_text
from tritone.text.tags import NAME, STYLING, TAG, OpenElements, Style, Tag

_Result = TypeVar("_Result")
_Steps = Generator[list[Any], None, _Result]

PARAGRAPH_PAUSE = 0.6  # seconds
LONGEST_PAUSE = 30.0
LONGEST_SPAN = 1000  # characters in a <sub> or a <say-as>, or in an alias
_UNTAGGED = 30_000  # characters; enough to get past a model's reasoning
_STRENGTHS = {"none": 0.0, "x-weak": 0.1, "weak": 0.25, "medium": 0.5, "strong": 0.75, "x-strong": 1.2}

_MARKUP = re.compile(
    r"[<>\[*_`~#&|\\\n\r\v\f\x85\u2028\u2029【\ue200¹²³⁴-⁹]|\$[^$]*+\$|^\s*+(?:[-+•◦▪]|[0-9]+[.)])\s"
)
_LENGTH = re.compile(
    r"""(?:time\s*=\s*["'“”]?([0-9]*\.?[0-9]+) ?(m?s)|strength\s*=\s*["'“”]?([a-z-]+))["'“”]?"""
)
_BROKEN_TAG = re.compile(rf"<(?i:{'|'.join(sorted(HONOURED))})\s++{NAME}\s*+=")
_TRAILING_MARKS = re.compile(rf"{REMOVED}*+([.,;:!?…。，、！？；：،؟।”’)）」』]++)(?![0-9])")
_SPAN = re.compile("\x03([0-9]+)\x04")  # holds a span's place, by its number, while Markdown is read
_EDGES = {"p": "\n\n", "s": SENTENCE_END}


class Span(NamedTuple):
    """Words of a passage that a <sub> or a <say-as> says how to read."""

    start: int
    end: int
    kind: str  # `alias`, or the value of interpret-as
    detail: str  # the alias, or the format


class Passage(NamedTuple):
    text: str  # with single spaces; a newline ends a heading, a list item, a table's row or an <s>
    pause_before: float
    style: Style = Style()
    spans: tuple[Span, ...] = ()


def passages(text: str) -> tuple[list[Passage], float]:
    """What there is to say, and the seconds of silence that are asked for after it."""
    steps = in_steps(text)
    while True:
        try:
            next(steps)
        except StopIteration as done:
            return done.value


def in_steps(text: str) -> _Steps[tuple[list[Passage], float]]:
    """`passages`, for `yield from`. It gives an empty list after each small piece of work."""
    text = cleaned(text)
    if not _MARKUP.search(text):
        return [Passage(" ".join(text.split()), 0.0)] if has_words(text) else [], 0.0
    resolved = []
    for piece in Resolver().pieces(answer(text)):
        resolved.append(piece)
        yield []
    found, last_pause = yield from _Reader(len(text.encode(errors="replace"))).read("".join(resolved))
    size = sum(len(passage.text.encode(errors="replace")) for passage in found)
    limits.check_passages(len(found), size)
    limits.check_voices({passage.style.voice for passage in found})
    return found, last_pause


def escape(prose: str) -> str:
    """Prose in a form in which none of it is taken for a tag, an entity, a link, a citation or a formula."""
    return as_text(html.escape(prose, quote=False))


def has_speech(text: str) -> bool:
    if not has_words(text):
        return False
    text = TAG.sub(_alias, Resolver().resolve(cleaned(text)))
    return any(map(has_words, markdown.paragraphs(text)))


def untagged(text: str) -> str:
    """The words that are in the request's own language, near enough to tell which that is."""
    if "<" not in text:
        return text
    text, elements, at, own = Resolver().resolve(answer(text)[:_UNTAGGED]), OpenElements(), 0, list[str]()
    for match in TAG.finditer(text):
        own.append("" if elements.style.language else text[at : match.start()])
        if (tag := Tag.of(match)).name in STYLING:
            elements.take(tag)
        at = match.end()
    return " ".join(own) + ("" if elements.style.language else text[at:])


def _alias(match: re.Match[str]) -> str:
    return Tag.of(match).attributes().get("alias", " ") if match["attributes"] else " "


class _Reader:
    def __init__(self, size: int) -> None:
        self._size = size  # of the text, in bytes
        self._found: list[Passage] = []
        self._elements, self._style = OpenElements(), Style()
        self._pending: list[str] = []  # the text since the last break or change of style
        self._asked: float | None = None  # what the breaks since the last passage add up to
        self._parted = False  # whether a paragraph has ended since then
        self._spans: list[tuple[str, str, str]] = []  # each one's text, kind and detail
        self._open_span: tuple[int, Tag] | None = None  # where in `_pending` it begins

    def read(self, resolved: str) -> _Steps[tuple[list[Passage], float]]:
        at = 0
        for match in TAG.finditer(resolved):
            self._text(resolved[at : match.start()])
            yield from self._tag(Tag.of(match))
            at = match.end()
            yield []
        self._text(resolved[at:])
        yield from self._flush()
        return self._found, self._asked or 0.0

    def _text(self, text: str) -> None:
        if broken := _BROKEN_TAG.search(text):
            raise InvalidArgumentError(f"the tag that begins {quoted(text[broken.start() :], 40)} has no `>`")
        self._pending.append(text)

    def _tag(self, tag: Tag) -> _Steps[None]:
        if tag.name == "break" and not tag.closes:
            yield from self._flush()
            self._asked = (self._asked or 0.0) + _seconds(tag.rest)
            if self._asked > LONGEST_PAUSE:
                raise InvalidArgumentError(
                    f"a <break> of {self._asked:g} s is over the limit of {LONGEST_PAUSE:g} s"
                )
            return
        if tag.name in ("sub", "say-as"):
            self._span(tag)
        elif tag.name in STYLING:
            self._elements.take(tag)
        self._pending.append(_EDGES.get(tag.name, REMOVED))
        if self._elements.style != self._style:
            yield from self._flush()
            self._style = self._elements.style

    def _span(self, tag: Tag) -> None:
        """One that is never closed, or has a break or another style inside, is read as plain text."""
        if not tag.closes:
            self._open_span = len(self._pending), tag
        if tag.opens or not self._open_span:
            return
        (first, opening), self._open_span = self._open_span, None
        given = opening.attributes()
        if "alias" in given:
            kind, detail = "alias", " ".join(cleaned(given["alias"]).split())
        elif "interpret-as" in given:
            kind, detail = given["interpret-as"].lower(), given.get("format", "").lower()
        else:
            return  # HTML's <sub>
        text = markdown.decoded(cleaned("".join(self._pending[first:]))) or detail * (kind == "alias")
        if max(len(text), len(detail)) > LONGEST_SPAN:
            raise InvalidArgumentError(f"a <{opening.name}> is over the limit of {LONGEST_SPAN:,} characters")
        if text:
            self._pending[first:] = [f"\x03{len(self._spans)}\x04"]
            self._spans.append((text, kind, detail))

    def _flush(self) -> _Steps[None]:
        text, found = "".join(self._pending), self._found
        self._pending, self._open_span = [], None
        if found and self._asked is None and not self._parted and (marks := _TRAILING_MARKS.match(text)):
            # As in `<lang …>merci</lang>, she said`, where the comma belongs to the word before it.
            found[-1], text = found[-1]._replace(text=found[-1].text.rstrip() + marks[1]), text[marks.end() :]
        for number, paragraph in enumerate(markdown.paragraphs(text)):
            self._parted |= number > 0
            if has_words(paragraph):
                usual = PARAGRAPH_PAUSE * (self._parted and bool(found))
                found.append(self._passage(paragraph, usual if self._asked is None else self._asked))
                self._asked, self._parted = None, False
                limits.check_passages(len(found), self._size)
            yield []

    def _passage(self, paragraph: str, pause: float) -> Passage:
        pieces, spans, length = _SPAN.split(paragraph), [], 0
        for number, piece in enumerate(pieces):
            if number % 2:
                pieces[number], kind, detail = self._spans[int(piece)]
                spans.append(Span(length, length + len(pieces[number]), kind, detail))
            length += len(pieces[number])
        return Passage("".join(pieces), pause, self._style, tuple(spans))


def _seconds(attributes: str) -> float:
    given = attributes.removesuffix("/").strip().lower() or "strength=medium"
    match = _LENGTH.fullmatch(given) if len(given) < 60 else None
    if match and match[1]:
        return float(match[1]) / (1000 if match[2] == "ms" else 1)
    if match and match[3] in _STRENGTHS:
        return _STRENGTHS[match[3]]
    raise InvalidArgumentError(f'{quoted(f"<break{attributes}>")} needs a time, as in <break time="500ms"/>')
