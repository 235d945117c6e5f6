"""Paragraphs of plain text from Markdown.

This is no Markdown parser. The text may be a fragment whose markers are unbalanced, or prose that only
looks like Markdown, and no word of either may be lost.
"""

import html
import re
from collections.abc import Iterator

from tritone.text.characters import UNSPACED, cleaned

# What tags leave behind. A text that was `cleaned` has no control characters of its own.
SENTENCE_END, REMOVED = "\x01", "\x02"

_INLINE = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r" ?\[\^[^\[\]\s]{1,40}\]:?", ""),
        (r"""!?\[([^\[\]]*+)\]\((?:[^()\[\]\s]|\([^()\[\]\s]*+\))*+(?: "[^"\[\]]*+")?\)""", r"\1"),
        (r"(?<![\w\]])\[(?![0-9]+\])([^\[\]]++)\]\[[^\[\]]{0,40}\]", r"\1"),
        (r"<((?:https?://|[\w.+-]++@)[^<>\s]++)>", r"\1"),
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


def paragraphs(text: str) -> Iterator[str]:
    """What stands between blank lines, even if that is nothing. The text may begin and end in mid-line.

    A paragraph has single spaces, and a newline at the end of a heading, a list item or a table's row.
    """
    if "<" in text or "[" in text or "\\" in text:
        for pattern, replacement in _INLINE:
            text = pattern.sub(replacement, text)
    blocks: list[list[str]] = []  # of the paragraph so far; each is of lines
    # One numbered line makes no list: "3. Oktober" is a date.
    listing, numbered = False, len(_NUMBERED_LINE.findall(text)) > 1
    for number, whole in enumerate(text.replace("\u2029", "\n\n").rstrip(" \t").splitlines()):
        line = _QUOTE.sub("", " ".join(whole.replace(REMOVED, "").split()), count=1)
        if not line and (not number or REMOVED in whole):
            continue
        if not line or _SILENT.fullmatch(line):
            yield _joined(blocks)
            blocks, listing = [], False
        elif marker := _HEADING.match(line):
            title = line[marker.end() :]
            yield _joined(blocks)
            yield _joined([[title.rstrip("#") if title.rstrip("#").endswith(" ") else title], []])
            blocks, listing = [], False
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
    yield _joined(blocks)


def decoded(text: str) -> str:
    """With its entities as characters, and single spaces."""
    if "&" in text:
        text = _ENTITY.sub(lambda match: cleaned(html.unescape(match[0])), text)
    return " ".join(text.split())


def has_words(text: str) -> bool:
    return any(map(str.isalnum, text))


def _is_item(line: str, expected: bool) -> bool:
    """Hard-wrapped prose can also put a number and a full stop at the start of a line."""
    match = _NUMBERED.match(line)
    return match is not None and (expected or match[1] == "1")


def _joined(blocks: list[list[str]]) -> str:
    """Only prose is a single block: everything else has an empty one beside it."""
    prose = (_EMPHASIS.sub(r"\1", _WRAPPED.sub("", "\r".join(lines))) for lines in blocks)
    texts = [decoded(sentence) for text in prose for sentence in text.split(SENTENCE_END)]
    ended = len(blocks) > 1 or (len(texts) > 1 and not has_words(texts[-1]))
    return "\n".join(filter(has_words, texts)) + "\n" * ended
