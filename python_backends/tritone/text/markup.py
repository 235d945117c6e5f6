"""Paragraphs, `<break>` tags and Markdown: from a document to passages of plain text.

This is no Markdown parser. The text may be a fragment whose markers are unbalanced, or prose that only
looks like Markdown, and no word of either may be lost.
"""

import html
import re
from typing import NamedTuple

from tritone.core.errors import InvalidArgumentError, quoted
from tritone.text.characters import UNSPACED, cleaned

PARAGRAPH_PAUSE = 0.6  # seconds
LONGEST_PAUSE = 30.0
_STRENGTHS = {"none": 0.0, "x-weak": 0.1, "weak": 0.25, "medium": 0.5, "strong": 0.75, "x-strong": 1.2}

_MARKUP = re.compile(r"[<>\[*_`~#&|\\\n\r\v\f\x85\u2028\u2029]|^\s*+(?:[-+•◦▪]|[0-9]+[.)])\s")
_BREAK = re.compile(r"<break(?=[\s/>])([^<>]*+)>", re.I)
_LENGTH = re.compile(
    r"""(?:time\s*=\s*["'“”]?([0-9]*\.?[0-9]+) ?(m?s)|strength\s*=\s*["'“”]?([a-z-]+))["'“”]?"""
)
_TAGS = (
    "a|b|break|code|del|details|div|em|i|img|kbd|mark|ol|pre|s|small|span|speak|strong|sub|summary|sup|u|ul"
)
_INLINE = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"<!--[^<>]*-->|\[\^[^\[\]\s]{1,40}\]:?", ""),
        (r"""!?\[([^\[\]]*+)\]\((?:[^()\[\]\s]|\([^()\[\]\s]*+\))*+(?: "[^"\[\]]*+")?\)""", r"\1"),
        (r"(?<![\w\]])\[(?![0-9]+\])([^\[\]]++)\]\[[^\[\]]{0,40}\]", r"\1"),
        (r"<((?:https?://|[\w.+-]++@)[^<>\s]++)>", r"\1"),
        (r"</?(?:p|h[1-6]|li|blockquote)(?: [a-z-]+=[^<>]*+)?>", "\n\n"),
        (r"<br ?/?>", "\n"),
        (rf"</?(?:{_TAGS})(?: [a-z:-]+=[^<>]*+| ?/)?>", ""),
        (r"\\([*_#`~\[\]().!$|+-])", r"\1"),
    ]
]
_ENTITY = re.compile(r"&(?:[a-zA-Z]{2,8}|#[0-9]{1,7}|#x[0-9a-fA-F]{1,6});")
# A star between two numbers multiplies, and an underscore inside a word is part of it.
_EMPHASIS = re.compile(r"([0-9)] ?\* ?(?=[0-9(])|[^\W_]_(?=[^\W_]))|[*_`]|~~")
_QUOTE = re.compile(r"(?:> ?(?! ?[0-9=]))*+")
_SILENT = re.compile(
    r"(?:[-*_=] ?){3,}+|(?:`{3,}+|~{3,}+) ?[\w+#.-]*|\[[^\[\]]++\]: <?(?:https?:|[./#])\S*(?: \".*)?"
)
_TABLE_RULE = re.compile(r"[-|: ]++")
_HEADING = re.compile(r"#{1,6} ")
_BULLET = re.compile(r"[-*+•◦▪] (?:\[[ xX]\] )?")
_NUMBERED = re.compile(r"([0-9]{1,3})[.)] ")
_NUMBERED_LINE = re.compile(rf"(?m)^[ \t>]{{0,12}}{_NUMBERED.pattern}")
_WRAPPED = re.compile(rf"(?<=[{UNSPACED}、。，！？])\r(?=[{UNSPACED}])")


class Passage(NamedTuple):
    text: str  # with single spaces; a newline ends a heading, a list item or a table's row
    pause_before: float


def passages(text: str) -> tuple[list[Passage], float]:
    """What there is to say, and the seconds of silence that are asked for after it."""
    text = cleaned(text)
    if not _MARKUP.search(text):
        return [Passage(" ".join(text.split()), 0.0)] if _has_words(text) else [], 0.0
    found: list[Passage] = []
    asked = None  # what the tags since the last passage add up to
    for number, part in enumerate(_BREAK.split(text)):
        if number % 2:
            asked = (asked or 0.0) + _seconds(part)
            if asked > LONGEST_PAUSE:
                raise InvalidArgumentError(
                    f"a <break> of {asked:g} s is over the limit of {LONGEST_PAUSE:g} s"
                )
            continue
        for paragraph in filter(_has_words, _paragraphs(part)):
            found.append(Passage(paragraph, PARAGRAPH_PAUSE * bool(found) if asked is None else asked))
            asked = None
    return found, asked or 0.0


def escape(prose: str) -> str:
    """Prose in a form in which none of it is taken for a tag, an entity, a link or a citation."""
    return html.escape(prose, quote=False).replace("[", "&#91;")


def has_speech(text: str) -> bool:
    return _has_words(text) and any(map(_has_words, _paragraphs(cleaned(_BREAK.sub(" ", text)))))


def _has_words(text: str) -> bool:
    return any(map(str.isalnum, text))


def _seconds(attributes: str) -> float:
    given = attributes.removesuffix("/").strip().lower() or "strength=medium"
    match = _LENGTH.fullmatch(given) if len(given) < 60 else None
    if match and match[1]:
        return float(match[1]) / (1000 if match[2] == "ms" else 1)
    if match and match[3] in _STRENGTHS:
        return _STRENGTHS[match[3]]
    raise InvalidArgumentError(f'{quoted(f"<break{attributes}>")} needs a time, as in <break time="500ms"/>')


def _paragraphs(text: str) -> list[str]:
    if "<" in text or "[" in text or "\\" in text:
        for pattern, replacement in _INLINE:
            text = pattern.sub(replacement, text)
    text = _ENTITY.sub(lambda match: cleaned(html.unescape(match[0])), text)
    paragraphs: list[list[list[str]]] = [[]]  # each is of blocks, and each block is of lines
    # One numbered line makes no list: "3. Oktober" is a date.
    listing, numbered = False, len(_NUMBERED_LINE.findall(text)) > 1
    for line in text.replace("\u2029", "\n\n").splitlines():
        line = " ".join(line.split())
        line = _QUOTE.sub("", line, count=1)
        blocks = paragraphs[-1]
        if not line or _SILENT.fullmatch(line):
            paragraphs.append([])
            listing = False
        elif marker := _HEADING.match(line):
            title = line[marker.end() :]
            paragraphs += [[[title.rstrip("#") if title.rstrip("#").endswith(" ") else title], []], []]
            listing = False
        elif "|" in line and _TABLE_RULE.fullmatch(line):
            blocks.append([])
        elif line[0] == line[-1] == "|":
            blocks += [[", ".join(filter(None, map(str.strip, line.split("|"))))], []]
        elif (marker := _BULLET.match(line)) or (numbered and _is_item(line, listing or not blocks)):
            blocks += [[], [line[marker.end() :] if marker else line]]
            listing = True
        elif blocks:
            blocks[-1].append(line)
        else:
            blocks.append([line])
    return [_joined(blocks) for blocks in paragraphs if blocks]


def _is_item(line: str, expected: bool) -> bool:
    """Hard-wrapped prose can also put a number and a full stop at the start of a line."""
    match = _NUMBERED.match(line)
    return match is not None and (expected or match[1] == "1")


def _joined(blocks: list[list[str]]) -> str:
    """Only prose is a single block: everything else has an empty one beside it."""
    texts = [" ".join(_EMPHASIS.sub(r"\1", _WRAPPED.sub("", "\r".join(lines))).split()) for lines in blocks]
    return "\n".join(filter(_has_words, texts)) + "\n" * (len(texts) > 1)
