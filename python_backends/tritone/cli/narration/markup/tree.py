"""HTML and XHTML as a flat list of elements and text, at a cost in proportion to its length.

Python's own parser takes quadratic time on unfinished tags, and like a browser it lets one unclosed
`<script>` or `<!--` hide the rest of the page. Here anything unfinished is text.
"""

import html
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

HEADINGS = {f"h{level}": level for level in range(1, 7)}
BLOCKS = {*HEADINGS, "p", "div", "li", "dt", "dd", "tr", "pre", "blockquote", "hr", "section", "article"}
BLOCKS |= {"aside", "header", "footer", "figure", "figcaption", "caption", "address", "summary", "center"}
BLOCKS |= {"ul", "ol", "dl", "table", "body", "main", "nav", "details", "hgroup", "legend", "option"}
VOID = {"br", "hr", "img", "meta", "link", "input", "col", "area", "base", "source", "track", "wbr", "break"}
_RAW = {name: re.compile(f"</{name}", re.I) for name in ("script", "style")}
# Elements that need no end tag: which others they end, and inside which they stop looking.
_SIBLINGS = {
    "li": (["li"], ["ul", "ol"]),
    "tr": (["tr"], ["table"]),
    **dict.fromkeys(["td", "th"], (["td", "th"], ["table"])),
    **dict.fromkeys(["dt", "dd"], (["dt", "dd"], ["dl"])),
    **dict.fromkeys(["rt", "rp"], (["rt", "rp"], ["ruby"])),
}
# A tag's pattern always matches what it scans, even with no `>`, so nothing is scanned twice.
_VALUE = r"""\s*+(?:"[^"]*+"|'[^']*+')(?=[\s/>]|[\w-]++=)"""
TAG = re.compile(rf"<(/?)([a-zA-Z][\w:.-]*+)(?=[\s/>])((?:={_VALUE}|[^<>])*+)(>?)")
_MARKUP = re.compile(rf"{TAG.pattern}|<!--|<!\[CDATA\[|<(?:![a-zA-Z\[]|\?)[^<>]*+>?")
_ENDINGS = {"<!--": "-->", "<![CDATA[": "]]>"}
_ATTRIBUTE = re.compile(r"""([^\s=/"']++)(?:\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|(\S++)))?""")
_ENDS_PARAGRAPH = re.compile(r"[^<]*+</p>", re.I)
_HUGE_NUMBER = re.compile(r"&(?=#\d{9})")
_SHORT = 24  # nodes


@dataclass(slots=True)
class Element:
    """It is in the list twice: at `start`, and after its content at `end`."""

    name: str  # in lower case, without a namespace's prefix
    attributes: dict[str, str]
    start: int
    end: int = 0
    is_closed: bool = False  # by an end tag, unless it needs none

    def get(self, name: str) -> str:
        return self.attributes.get(name, "")

    @property
    def roles(self) -> set[str]:
        """EPUB's and ARIA's, which are much the same but for the latter's prefix."""
        return {role.removeprefix("doc-") for role in f"{self.get('epub:type')} {self.get('role')}".split()}


class Tree:
    def __init__(self, source: str) -> None:
        self.nodes: list[Element | str] = []
        self._open: list[Element] = []
        self._depths: dict[str, list[int]] = defaultdict(list)  # in `_open`, by name; "" has the blocks
        self._parse(source)
        self._close_to(0)

    def find(self, *names: str, within: Element | None = None) -> Iterator[Element]:
        for at in range(within.start + 1, within.end) if within else range(len(self.nodes)):
            if isinstance(node := self.nodes[at], Element) and node.start == at and node.name in names:
                yield node

    def children(self, element: Element) -> Iterator[Element | str]:
        at = element.start + 1
        while at < element.end:
            yield (node := self.nodes[at])
            at = 1 + (node.end if isinstance(node, Element) else at)

    def text(self, element: Element) -> str:
        return "".join(node for node in self.nodes[element.start : element.end] if isinstance(node, str))

    def short_text(self, element: Element, most: int = 24) -> str | None:
        """Its stripped text, unless that is long. Nested elements can all be asked at little cost."""
        if element.end - element.start > _SHORT:
            return None
        text = self.text(element).strip()
        return text if len(text) <= most else None

    def _parse(self, source: str) -> None:
        at = 0
        missing: set[str] = set()  # endings that the rest of the source lacks
        while found := _MARKUP.search(source, at):
            self._add_text(source[at : found.start()])
            at = found.end()
            if ending := _ENDINGS.get(found[0]):
                if ending in missing or (end := source.find(ending, at)) < 0:
                    missing.add(ending)
                    continue
                self.nodes += [source[at:end]] if ending == "]]>" else []
                at = end + len(ending)
            elif not found[0].endswith(">") or found[4] == "":
                self._add_text(found[0])
            elif found[2]:
                name = found[2].lower().rpartition(":")[2]
                if found[1]:
                    self._end_tag(name)
                elif self._start_tag(name, found[3]) and name in _RAW and name not in missing:
                    if self._depth("p") >= 0 and _ENDS_PARAGRAPH.match(source, at):
                        continue  # the paragraph only names the tag
                    if end_tag := _RAW[name].search(source, at):
                        self.nodes.append(source[at : end_tag.start()])
                        at = end_tag.start()
                    else:
                        missing.add(name)
        self._add_text(source[at:])

    def _add_text(self, text: str) -> None:
        if text:
            self.nodes.append(_unescaped(text))

    def _start_tag(self, name: str, attributes: str) -> bool:
        """Whether it stays open."""
        if name in BLOCKS and self._depth("p") > self._depth("foreignobject", "object"):
            self._close_to(self._depth("p"))
        if name in HEADINGS and self._depth(*HEADINGS) >= 0:
            self._close_to(self._depth(*HEADINGS))
        if name in _SIBLINGS and (depth := self._depth(*_SIBLINGS[name][0])) > self._depth(
            *_SIBLINGS[name][1]
        ):
            self._close_to(depth)
        pairs = _ATTRIBUTE.findall(attributes.removesuffix("/"))
        named = {key.lower(): _unescaped("".join(value)) for key, *value in pairs}
        element = Element(name, named, len(self.nodes), is_closed=name == "p" or name in _SIBLINGS)
        self.nodes.append(element)
        self._depths[name].append(len(self._open))
        self._depths[""] += [len(self._open)] if name in BLOCKS else []
        self._open.append(element)
        if is_empty := name in VOID or attributes.endswith("/"):
            self._end_tag(name)
        return not is_empty

    def _end_tag(self, name: str) -> None:
        depth = self._depth(*HEADINGS) if name in HEADINGS else self._depth(name)
        # As in a browser, a stray `</b>` does not end a paragraph that began after its `<b>`.
        if depth >= 0 and not (name in ("a", "b", "i", "font", "span") and depth < self._depth("")):
            self._open[depth].is_closed = True
            self._close_to(depth)

    def _depth(self, *names: str) -> int:
        """Of the innermost open element with one of these names, or -1."""
        return max([depths[-1] for name in names if (depths := self._depths.get(name))], default=-1)

    def _close_to(self, depth: int) -> None:
        while len(self._open) > depth:
            element = self._open.pop()
            element.end = len(self.nodes)
            self.nodes.append(element)
            self._depths[element.name].pop()
            if element.name in BLOCKS:
                self._depths[""].pop()


def _unescaped(text: str) -> str:
    return html.unescape(_HUGE_NUMBER.sub("&amp;", text)) if "&" in text else text
