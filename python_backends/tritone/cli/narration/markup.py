"""The paragraphs and headings of HTML, which EPUB is made of and Markdown turns into."""

import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import bs4
from markdown_it import MarkdownIt
from markdown_it.token import Token

from tritone.cli.narration.document import BREAK, HEADING, ITEM, Chapter, Document, Footnote, one_line
from tritone_client.errors import InvalidArgument

_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_BLOCKS = {*_HEADINGS, "p", "div", "li", "dt", "dd", "tr", "pre", "blockquote", "hr", "section", "article"}
_BLOCKS |= {"aside", "header", "footer", "figure", "figcaption", "caption", "address", "summary", "center"}
_CELL = "\0"
_SILENT_TAGS = {"title", "script", "style", "template", "nav", "svg", "rt", "rp", "annotation"}
_SILENT_ROLES = {"noteref", "pagebreak", "toc", "doc-noteref", "doc-pagebreak", "doc-backlink", "doc-toc"}
_NOTE_ROLES = {"footnote", "footnotes", "endnote", "endnotes", "doc-footnote", "doc-endnotes"}
_FRONT_MATTER = re.compile(
    r"\A\s*(---|\+\+\+) *\n(?:#.*\n| *\n)*[\w-]+ *[:=].*\n(?:.*\n)*?(\1|\.\.\.) *$", re.M
)
_UNSPACED = "[\u3001-\u30ff\u3400-\u9fff\uff01-\uff1f]"  # Chinese and Japanese
_WRAP_WITHOUT_SPACE = re.compile(rf"(?<={_UNSPACED})\r?\n\s*+(?={_UNSPACED})")
_NOTE_SIGN = re.compile(r"\[?\d{1,3}\]?|[*†‡↩\ufe0e]+")
_FOOTNOTE_MARK = re.compile(r"\[\^[^\[\]\s]+\](?:(:)(?= ))?")


class Block(NamedTuple):
    text: str
    level: int  # of a heading, or 0
    is_item: bool  # of a list or a table
    anchors: list[str]  # the ids that lead to it
    is_note: bool

    @property
    def paragraph(self) -> str:
        text = (HEADING if self.level else ITEM if self.is_item else "") + self.text
        return Footnote(text) if self.is_note else text


class Page:
    def __init__(self, html: str) -> None:
        with warnings.catch_warnings(action="ignore", category=bs4.UnusualUsageWarning):
            try:
                self.soup = bs4.BeautifulSoup(html, "html.parser")
            except bs4.ParserRejectedMarkup:
                raise InvalidArgument("its HTML is damaged") from None
        self.code_blocks = sum(map(_is_code, self.soup.find_all("code")))

    def is_mostly_links(self) -> bool:
        linked = sum(len(link.get_text(strip=True)) for link in self.soup.find_all("a", href=True))
        return 2 * linked > sum(len(block.text) for block in self.blocks() if not block.level)

    def blocks(self) -> Iterator[Block]:
        """In reading order. A block may be empty."""
        words: list[str] = []
        anchors: list[str] = []
        level, silent, notes, is_item = 0, 0, 0, False
        for node, opening in _walk(self.soup):
            if not isinstance(node, bs4.Tag):
                words += [str(node)] if not silent and type(node) is bs4.NavigableString else []
                continue
            if node.name in _BLOCKS:
                yield Block(_joined(words), level, is_item, anchors, notes > 0)
                words, anchors, is_item = [], [], opening and node.name in ("li", "dt", "tr")
            if node.name in _HEADINGS:
                level = _HEADINGS[node.name] if opening else 0
            if roles(node) & _NOTE_ROLES:
                notes += 1 if opening else -1
            if _is_silent(node):
                silent += 1 if opening else -1
            if opening:
                anchors += [str(node[name]) for name in ("id", "name") if node.get(name)]
                words += [] if silent else [_opening_words(node)]
        yield Block(_joined(words), level, is_item, anchors, notes > 0)


def read_html(html: str) -> Document:
    page = Page(html)
    return Document(by_headings(page.blocks()), code_blocks=page.code_blocks)


def read_markdown(text: str) -> Document:
    # Blank lines in place of the front matter keep the line numbers.
    text = _FRONT_MATTER.sub(lambda found: "\n" * found[0].count("\n"), text)
    text = _FOOTNOTE_MARK.sub(lambda found: "-" if found[1] else "", text)  # a note is read as a list item
    # People indent prose more often than they write code without fences.
    parser = MarkdownIt("commonmark", {"maxNesting": 100}).enable(["table", "strikethrough"]).disable("code")
    tokens = parser.parse(text)
    for at, token in enumerate(tokens):
        if token.type == "list_item_open" and token.info and (words := tokens[at + 2].children):
            number = f"{token.info}{token.markup} "  # which the HTML would drop
            words.insert(0, Token("text", "", 0, content=number))
        if token.type == "fence" and token.map and token.level == 0:
            first, end = token.map
            if token.content.strip() and len(token.content.removesuffix("\n").split("\n")) == end - first - 1:
                raise InvalidArgument(f"the code block that line {first + 1} opens is never closed")
    return read_html(parser.renderer.render(tokens, parser.options, {}))


def by_headings(blocks: Iterable[Block]) -> list[Chapter]:
    """Chapters start at the highest level of heading that is used twice, and at any above it."""
    blocks = [block for block in blocks if block.text]
    uses = Counter(block.level for block in blocks if block.level)
    deepest = min((level for level in uses if uses[level] > 1), default=min(uses, default=0))
    chapters = [Chapter()]
    for block in blocks:
        if 0 < block.level <= deepest:
            chapters.append(Chapter(one_line(BREAK.sub("", block.text))))
        chapters[-1].paragraphs.append(block.paragraph)
    return chapters


def roles(tag: bs4.Tag) -> set[str]:
    return set(f"{tag.get('epub:type', '')} {tag.get('role', '')}".split())


def _walk(root: bs4.Tag) -> Iterator[tuple[bs4.PageElement, bool]]:
    """Each node as it opens, and each tag again as it closes. Unclosed tags nest too deep for recursion."""
    stack: list[tuple[bs4.PageElement, bool]] = [(root, True)]
    while stack:
        node, opening = stack.pop()
        yield node, opening
        if opening and isinstance(node, bs4.Tag):
            stack += [(node, False), *((child, True) for child in reversed(node.contents))]


def _is_code(tag: bs4.Tag) -> bool:
    return tag.name == "code" and tag.parent is not None and tag.parent.name == "pre"


def _is_note_link(tag: bs4.Tag) -> bool:
    """A link to a footnote, for which EPUB 2 has no role."""
    if (
        tag.name != "a"
        or "#" not in str(tag.get("href"))
        or not _NOTE_SIGN.fullmatch(sign := tag.get_text().strip())
    ):
        return False
    raised = tag.sup is not None or (tag.parent is not None and tag.parent.name == "sup")
    return raised or not sign.isdigit() or "note" in str(tag.get("class"))


def _is_silent(tag: bs4.Tag) -> bool:
    marked = tag.name in _SILENT_TAGS or tag.has_attr("hidden") or bool(roles(tag) & _SILENT_ROLES)
    return marked or _is_code(tag) or _is_note_link(tag)


def _opening_words(tag: bs4.Tag) -> str:
    if tag.name == "break":
        return f" {bs4.Tag(name='break', attrs=tag.attrs, can_be_empty_element=True)} "
    return {"br": " ", "td": _CELL, "th": _CELL}.get(tag.name, "")


def _joined(words: list[str]) -> str:
    cells = _WRAP_WITHOUT_SPACE.sub("", "".join(words)).split(_CELL)
    return ", ".join(filter(None, map(one_line, cells)))
