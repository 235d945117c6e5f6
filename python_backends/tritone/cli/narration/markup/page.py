"""The blocks of one HTML page, in reading order."""

import html
import re

from tritone.cli.narration import layout
from tritone.cli.narration.document import PAUSE, Document, language_code, one_line
from tritone.cli.narration.layout import headings
from tritone.cli.narration.layout.blocks import Block, LeftOut, check_count
from tritone.cli.narration.markup import formulas, silence, styles
from tritone.cli.narration.markup.tree import BLOCKS, HEADINGS, Element, Tree
from tritone.text.markup import escape

SSML = {"say-as", "prosody", "voice", "lang"}  # HTML has no such tags, so they go on to the server

_CELL, _LINE = "\0", "\1"
_OURS = re.compile("[\0\1]")
_LOOKS_LIKE_MARKUP = re.compile(r"<|&(?=#?\w*+(?:;|$))")
_UNSPACED = "[\u3001-\u30ff\u3400-\u9fff\uff01-\uff1f]"  # Chinese and Japanese
_WRAP_WITHOUT_SPACE = re.compile(rf"(?<={_UNSPACED})\r?\n\s*+(?={_UNSPACED})")
_BLANK_LINE = re.compile(r"\n[^\S\n]*+\n")
_STACKED = re.compile("([⁰¹²³⁴-⁹]{1,9})[/⁄]([₀-₉]{1,9}|[0-9]{1,9})")
_LEVEL = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹₀₁₂₃₄₅₆₇₈₉", "0123456789" * 2)
_NOTES = {"footnote", "footnotes", "endnote", "endnotes", "rearnote", "rearnotes"}
_INITIAL = re.compile(r"[\"'“‘«„¿¡]?[^\W\d_]['’]?")
_DROP_CAP = re.compile(r"drop[-_ ]?cap|initiale?\b|lettrine|\bletter \w$", re.I)
_NAMED_LETTER = re.compile(r"\b([^\W\d_])\W?$")  # as in "Drop cap T"
_FILE_LETTER = re.compile(r"(?<![^\W_])([^\W\d_])\.(?:png|jpe?g|gif|svg)\b")
_NEW_WORD = re.compile(r"[^\W\d_a-z](?:[^\W\dA-Z_]|[A-Z]* \w)")


def read_html(source: str, left_out: LeftOut | None = None) -> Document:
    check_count(source.count("<"), "tags")
    tree, left_out = Tree(source), LeftOut() if left_out is None else left_out
    page = Page(tree, left_out)
    mark_linked_notes({"": page}, {"": [("", link.partition("#")[2], at) for link, at in page.note_links]})
    found = layout.document(page.blocks, left_out)
    title, root = next(tree.find("title"), None), next(tree.find("html"), None)
    authors = (meta.get("content") for meta in tree.find("meta") if meta.get("name").lower() == "author")
    found.title = found.title or one_line((title and title.is_closed and tree.short_text(title, 300)) or "")
    found.author = found.author or one_line(next(authors, ""))
    if root and not found.language:
        found.language = language_code(root.get("lang") or root.get("xml:lang"))
    return found


def mark_linked_notes(pages: dict[str, "Page"], links: dict[str, list[tuple[str, str, int]]]) -> None:
    """A block that a note's mark leads on to is a note. A link is its page, its id, and its own block."""
    order = {name: at for at, name in enumerate(pages)}
    for source, found in links.items():
        for name, anchor, own in found:
            at = pages[name].anchors.get(anchor) if name in pages else None
            if at is not None and (order[name], at) > (order[source], own) and at < len(pages[name].blocks):
                block = pages[name].blocks[at]
                block.is_note |= not block.level


class Page:
    def __init__(self, tree: Tree, left_out: LeftOut, sheets: list[styles.Sheet] | None = None) -> None:
        self.blocks: list[Block] = []
        self.anchors: dict[str, int] = {}  # the block that each id leads to, which may be past the last
        self.note_links: list[tuple[str, int]] = []  # each mark's href, and its block
        self._tree, self._left_out = tree, left_out
        own = styles.sheet("".join(tree.short_text(each, 1 << 20) or "" for each in tree.find("style")))
        self._styles = styles.Styles([*(sheets or ()), own])
        self._words: list[str] = []
        self._size = self._linked = 0  # characters in `_words`, and those of them in links
        self._initial = ""  # the letter of a picture, which waits for the rest of its word
        self._heading: Element | None = None
        self._level, self._is_item = 0, False
        self._inside = dict.fromkeys(["note", "link", "pre", "code"], 0)
        at = 0
        while at < len(tree.nodes):
            node = tree.nodes[at]
            if isinstance(node, str):
                self._add_text(node)
            elif node.end == at:
                self._close(node)
            elif not self._open(node):
                at = node.end
            at += 1
        self._end_block()

    def _open(self, element: Element) -> bool:
        """False if its content has been dealt with."""
        name = element.name
        if name in BLOCKS:
            self._at_edge(element)
        self._add_anchors(element)
        reason = silence.reason(self._tree, element, self._styles, self._inside["note"] > 0)
        if reason is not None:
            self._leave_out(element, reason)
            return False
        if (text := self._as_a_whole(element)) is not None:
            self._add_text(text)
            return False
        self._count_in(element, 1)
        if (name in HEADINGS or name == "hgroup") and not self._heading:
            self._heading, self._level = element, HEADINGS.get(name, 0)
        elif name in HEADINGS:
            self._level = self._level or HEADINGS[name]
        elif name in ("li", "dt", "tr"):
            self._is_item = True
        elif name == "hr" and not self._heading:
            self.blocks.append(Block("* * *"))
        elif name == "img":
            self._add_picture(element)
        elif name == "break":
            self._words.append(f" {tag} " if PAUSE.match(tag := _tag(element, "/")) else " ")
        elif name in SSML and element.is_closed:
            self._words.append(_tag(element))
        elif name in ("br", "td", "th"):
            self._words.append(_LINE if name == "br" else _CELL)
        return True

    def _close(self, element: Element) -> None:
        if element.name in SSML and element.is_closed:
            self._words.append(f"</{element.name}>")
        if element is self._heading:
            self._end_block()
            self._heading, self._level = None, 0
        elif element.name in BLOCKS:
            self._at_edge(element)
            self._is_item = False
        self._count_in(element, -1)

    def _at_edge(self, element: Element) -> None:
        """Blocks inside a heading are its lines."""
        if self._heading and self._heading.is_closed and self._heading.end - self._heading.start < 200:
            self._words.append(_LINE)
        else:
            self._end_block()
            self._heading, self._level, self._is_item = None, 0, False

    def _count_in(self, element: Element, step: int) -> None:
        name, inside = element.name, self._inside
        self._styles.count_in(element, step)
        if name in ("pre", "code"):
            inside[name] += step
        elif name == "a":
            href = element.get("href")
            inside["link"] += step * bool(element.is_closed and href and ":" not in href)
        if name in BLOCKS and element.attributes and element.is_closed:
            inside["note"] += step * bool(_NOTES & (element.roles | set(element.get("class").split())))

    def _add_anchors(self, element: Element) -> None:
        for key in ("id", "name"):
            if anchor := element.attributes.get(key):
                self.anchors.setdefault(anchor, len(self.blocks))

    def _leave_out(self, element: Element, reason: str) -> None:
        inner = [each for each in self._tree.nodes[element.start : element.end] if isinstance(each, Element)]
        for each in inner:
            self._add_anchors(each)
        if reason == silence.NOTE_MARK and self._size:  # one that opens a block is a note's own label
            self.note_links += [(each.get("href"), len(self.blocks)) for each in inner if each.name == "a"]
        if reason == silence.HIDDEN:
            self._left_out[reason] += len(self._tree.text(element).split())
        elif reason != silence.UNSEEN:
            self._left_out[reason] += 1
        if reason == silence.PAGE and not self._size and element.name in BLOCKS:
            self.blocks.append(Block(""))  # so that a sentence which it parts is joined

    def _as_a_whole(self, element: Element) -> str | None:
        if element.name == "math" and element.is_closed:
            return f" {formulas.mathml(self._tree, element)}"
        if element.name not in ("sup", "sub") or not (text := self._tree.short_text(element)):
            return None
        inner = self._tree.find("a", "span", within=element)
        if any(silence.reason(self._tree, each, self._styles, in_note=True) is not None for each in inner):
            return None
        if element.name == "sub":
            return element.get("alias") or formulas.lowered(text)
        written = self._tree.text(element)
        return (
            formulas.raised(text, self._words[-1][-4:] if self._words else "") + " " * written[-1].isspace()
        )

    def _add_picture(self, picture: Element) -> None:
        """A picture is read if it stands for a letter, or is all of a heading."""
        alt = one_line(picture.get("alt"))
        if _DROP_CAP.search(described := f"{picture.get('class')} {picture.get('src')[-80:]} {alt}"):
            letter = _NAMED_LETTER.search(alt) or _FILE_LETTER.search(described)
            alt = alt if 0 < len(alt) < 4 else letter[1].upper() if letter else ""
            is_letter = bool(alt)
        else:
            is_letter = _INITIAL.fullmatch(alt) is not None
        if is_letter:
            if self._size:
                self._add_text(alt)
            else:
                self._initial = alt
        elif alt and self._heading and self._tree.short_text(self._heading) == "":
            self._add_text(alt)
        else:
            self._left_out[silence.PICTURE] += 1

    def _add_text(self, text: str) -> None:
        text = _OURS.sub("", text)
        if self._initial and (word := text.lstrip()):
            # Many books keep the letter in the text too, for readers that show no pictures.
            is_word = self._initial[-1] in "AIOYÀ" and text[0] == " " and word[0].islower()
            text = word if word.startswith(self._initial) else self._initial + " " * is_word + word
            self._initial = ""
        if self._heading and 0 < self._size < 20 and len(self._words) < 9 and _NEW_WORD.match(text):
            # A style sheet often puts a heading's number, in a span, on a line of its own.
            written = "".join(self._words).lstrip()
            number = headings.number(written.rstrip())
            is_whole = self._size > 1 or written.isdecimal() or not text.isupper()
            self._words += [_LINE] if number and not number.title and is_whole and written[-1] != " " else []
        first, *others = _BLANK_LINE.split(text) if self._inside["pre"] else [text]
        self._add_words(first)
        for paragraph in others:
            self._end_block()
            self._add_words(paragraph)

    def _add_words(self, text: str) -> None:
        size = len(text.strip())
        self._size += size
        self._linked += size if self._inside["link"] else 0
        text = escape(text) if self._inside["code"] else _LOOKS_LIKE_MARKUP.sub(lambda m: escape(m[0]), text)
        self._words.append(text.replace("\n", _LINE) if self._inside["pre"] else text)

    def _end_block(self) -> None:
        if not self._words:
            return
        text = _WRAP_WITHOUT_SPACE.sub("", "".join(self._words))
        text = _STACKED.sub(lambda found: f" {found[1]}⁄{found[2]}".translate(_LEVEL), text)
        cells = ("\n".join(filter(None, map(one_line, cell.split(_LINE)))) for cell in text.split(_CELL))
        if text := ", ".join(filter(None, cells)):
            is_link = 2 * self._linked > self._size
            self.blocks.append(Block(text, self._level, self._is_item, self._inside["note"] > 0, is_link))
        self._words, self._size, self._linked = [], 0, 0


def _tag(element: Element, ending: str = "") -> str:
    attributes = "".join(f' {key}="{html.escape(value)}"' for key, value in element.attributes.items())
    return f"<{element.name}{attributes}{ending}>"
