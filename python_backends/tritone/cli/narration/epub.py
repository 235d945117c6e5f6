"""EPUB 2 and 3: the spine gives the order, and the table of contents gives the chapters."""

import io
import posixpath
import unicodedata
import urllib.parse
import zipfile
import zlib
from xml.etree import ElementTree

from bs4 import UnicodeDammit

from tritone.cli.narration import layout
from tritone.cli.narration.document import MAX_BYTES, Cover, Document, language_code, one_line
from tritone.cli.narration.layout.blocks import MAX_ELEMENTS, Block, LeftOut
from tritone.cli.narration.markup import styles
from tritone.cli.narration.markup.page import Page, mark_linked_notes
from tritone.cli.narration.markup.tree import Tree
from tritone.text.markup import escape
from tritone_client.errors import InvalidArgument

Place = tuple[str, str]  # a file in the archive, and an id in it or ""

# A small file may not cost much. Beyond the first figure, each of its bytes allows the second.
_FREE_BYTES, _BYTES_EACH = 4 << 20, 100
_FREE_TAGS, _TAGS_EACH = 50_000, 2
_LONGEST_TITLE = 1000
_MOST_SHEETS = 16  # for one page
_DRM = "it is protected by DRM; use a copy without it"
_PAGE_TYPES = {"application/xhtml+xml", "text/html", "text/x-oeb1-document"}
_DAMAGE = zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError


def read(data: bytes) -> Document:
    try:
        return _Book(zipfile.ZipFile(io.BytesIO(data)), len(data)).document()
    except _DAMAGE as error:
        raise InvalidArgument(f"it is not a whole EPUB file: {error}") from None


class _Book:
    def __init__(self, archive: zipfile.ZipFile, size: int) -> None:
        self._archive, self._bytes, self._tags = archive, 0, 0
        self._most_bytes = min(MAX_BYTES, _FREE_BYTES + _BYTES_EACH * size)
        self._most_tags = min(MAX_ELEMENTS, _FREE_TAGS + _TAGS_EACH * size)
        self._left_out = LeftOut()
        self._sheets: dict[str, styles.Sheet] = {}
        self._files = {_composed(info.filename): info for info in archive.infolist()}
        self._encrypted: set[str] = set()
        if "META-INF/encryption.xml" in self._files:  # books without DRM list their fonts here
            listed = self._xml("META-INF/encryption.xml").iterfind(".//{*}CipherReference")
            self._encrypted = {_place("", entry.get("URI", ""))[0] for entry in listed}
        root = self._xml("META-INF/container.xml").find(".//{*}rootfile")
        self._path = _place("", "" if root is None else root.get("full-path", ""))[0]
        self._package = self._xml(self._path)
        self._items = {item.get("id"): item for item in self._package.iterfind("{*}manifest/{*}item")}

    def document(self) -> Document:
        guide = self._package.iterfind("{*}guide/{*}reference[@type='toc']")
        contents_pages = {self._name(entry) for entry in guide}
        pages = {}
        for name in self._spine():
            tree = Tree(self._text(name))
            page = Page(tree, self._left_out, self._sheets_of(name, tree))
            if name in contents_pages and _is_mostly_links(page):  # or it holds more of the book as well
                self._left_out["Contents lists"] += 1
            else:
                pages[name] = page
        links = {name: [(*_place(name, to), at) for to, at in pages[name].note_links] for name in pages}
        mark_linked_notes(pages, links)
        found = layout.document(_titled(pages, self._contents()), self._left_out)
        found.title, found.author = (self._said(name) for name in ("title", "creator"))
        found.language, found.cover = language_code(self._said("language")), self._cover()
        return found

    def _said(self, name: str) -> str:
        return one_line(self._package.findtext(f"{{*}}metadata//{{*}}{name}", ""))

    def _cover(self) -> Cover | None:
        """None if it is missing or damaged: the book can still be read."""
        named = self._package.iterfind("{*}metadata//{*}meta[@name='cover']")  # EPUB 2's way
        items = [item for item in self._items.values() if "cover-image" in item.get("properties", "").split()]
        items += [self._items[key] for meta in named if (key := meta.get("content")) in self._items]
        for item in items:
            if (kind := item.get("media-type", "")).startswith("image/") and self._name(item) in self._files:
                try:
                    self._bytes = 0  # it has a limit of its own
                    return Cover(self._read(self._name(item)), kind)
                except (InvalidArgument, *_DAMAGE):
                    return None
        return None

    def _sheets_of(self, page: str, tree: Tree) -> list[styles.Sheet]:
        links = (link for link in tree.find("link") if link.get("rel").lower() == "stylesheet")
        names = [_place(page, link.get("href"))[0] for link in links][:_MOST_SHEETS]
        for name in names:
            if name not in self._sheets:
                readable = name in self._files and name not in self._encrypted
                self._sheets[name] = styles.sheet(
                    self._read(name).decode(errors="replace") if readable else ""
                )
        return [self._sheets[name] for name in names]

    def _spine(self) -> list[str]:
        names: dict[str, None] = {}
        for entry in self._package.iterfind("{*}spine/{*}itemref"):
            if (item := self._items.get(entry.get("idref"))) is None:
                raise InvalidArgument(f"its spine names {entry.get('idref')!r}, which its manifest lacks")
            if "nav" in item.get("properties", "").split():
                self._left_out["Contents lists"] += 1
            elif item.get("media-type") not in _PAGE_TYPES:
                self._left_out["Pages that are not text"] += 1
            elif entry.get("linear") == "no":
                self._left_out["Pages outside the reading order"] += 1
            else:
                self._left_out["Repeated pages"] += self._name(item) in names
                names[self._name(item)] = None
        return list(names)

    def _contents(self) -> dict[Place, str]:
        """Empty if the table is missing or damaged: the book can still be read."""
        items = [item for item in self._items.values() if self._name(item) in self._files]
        for name in [self._name(item) for item in items if "nav" in item.get("properties", "").split()][:1]:
            tree = Tree(self._text(name))
            for nav in tree.find("nav"):
                if "toc" in nav.roles:
                    links = (link for link in tree.find("a", within=nav) if link.get("href"))
                    return {
                        _place(name, a.get("href")): tree.short_text(a, _LONGEST_TITLE) or "" for a in links
                    }
        for name in (self._name(item) for item in items if "dtbncx" in item.get("media-type", "")):
            tree, titles, title = Tree(self._text(name)), {}, ""  # many of these files are not well-formed
            for points in list(tree.find("navmap"))[:1]:
                for element in tree.find("text", "content", within=points):
                    if element.name == "text":
                        title = tree.short_text(element, _LONGEST_TITLE) or ""
                    elif element.get("src"):
                        titles[_place(name, element.get("src"))], title = title, ""
            return titles
        return {}

    def _name(self, item: ElementTree.Element) -> str:
        return _place(self._path, item.get("href", ""))[0]

    def _xml(self, name: str) -> ElementTree.Element:
        if "<!ENTITY" in (text := self._text(name)):
            raise InvalidArgument(f"its {name!r} declares XML entities, which can expand without limit")
        try:
            return ElementTree.fromstring(text.lstrip())
        except ElementTree.ParseError as error:
            raise InvalidArgument(f"its {name!r} is damaged: {error}") from None

    def _read(self, name: str) -> bytes:
        if (info := self._files.get(name)) is None:
            raise InvalidArgument(f"it is not a whole EPUB file: it lacks {name!r}")
        if name in self._encrypted:
            raise InvalidArgument(_DRM)
        if info.flag_bits & 1:
            raise InvalidArgument("it is protected by a password; use a copy without one")
        # zipfile cannot bound the other methods, and EPUB forbids them.
        if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise InvalidArgument(f"its {name!r} is compressed by a method that EPUB does not allow")
        self._bytes += info.file_size
        if self._bytes > self._most_bytes:
            raise _too_much(f"{self._most_bytes / (1 << 20):.0f} MiB of text")
        with self._archive.open(info) as file:
            return file.read(info.file_size + 1)

    def _text(self, name: str) -> str:
        data = self._read(name)
        self._tags += data.count(b"<")
        if self._tags > self._most_tags:
            raise _too_much(f"{self._most_tags:,} tags")
        if not data:
            return ""
        text = UnicodeDammit(data, user_encodings=["utf-8"], is_html=True).unicode_markup or ""
        if not text.lstrip().startswith("<"):  # Kobo encrypts pages without listing them
            protected = any(posixpath.basename(other) == "rights.xml" for other in self._files)
            raise InvalidArgument(_DRM if protected else f"its {name!r} is damaged or encrypted")
        return text


def _too_much(limit: str) -> InvalidArgument:
    return InvalidArgument(f"it unpacks to over {limit}, the limit for its size; is it a zip bomb?")


def _is_mostly_links(page: Page) -> bool:
    sizes = [(len(block.text), block.is_link) for block in page.blocks if not block.level]
    return 2 * sum(size for size, is_link in sizes if is_link) > sum(size for size, _ in sizes)


def _titled(pages: dict[str, Page], titles: dict[Place, str]) -> list[Block]:
    """The pages' blocks, with the table of contents' titles on those where chapters start."""
    for page in pages.values():
        page.blocks.append(Block(""))  # for an id that follows the page's last words
    for (name, anchor), title in titles.items():
        if name in pages:
            page = pages[name]
            # An entry whose id is not in the page leads to the top, as in a reading app.
            block = page.blocks[page.anchors.get(anchor, 0)]
            if block.chapter is None or anchor in page.anchors:
                block.chapter = escape(title)
    for page in pages.values():
        if page.blocks[-1].chapter is None:
            page.blocks.pop()
    return [block for page in pages.values() for block in page.blocks]


def _place(source: str, link: str) -> Place:
    path, _, anchor = link.partition("#")
    name = posixpath.join(posixpath.dirname(source), urllib.parse.unquote(path)) if path else source
    return _composed(posixpath.normpath(name).lstrip("/")), urllib.parse.unquote(anchor)


def _composed(name: str) -> str:
    return unicodedata.normalize("NFC", name)
