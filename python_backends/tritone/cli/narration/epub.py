"""EPUB 2 and 3: the spine gives the order, and the table of contents gives the chapters."""

import io
import posixpath
import unicodedata
import urllib.parse
import zipfile
import zlib
from xml.etree import ElementTree

import bs4

from tritone.cli.narration import markup
from tritone.cli.narration.document import MAX_BYTES, Chapter, Cover, Document, one_line
from tritone_client.errors import InvalidArgument

Place = tuple[str, str]  # a file in the archive, and an id in it or ""

_DRM = "it is protected by DRM; use a copy without it"
_PAGE_TYPES = {"application/xhtml+xml", "text/html", "text/x-oeb1-document"}
_DAMAGE = zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError


def read(data: bytes) -> Document:
    try:
        return _Book(zipfile.ZipFile(io.BytesIO(data))).document()
    except _DAMAGE as error:
        raise InvalidArgument(f"it is not a whole EPUB file: {error}") from None


class _Book:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive, self._bytes_left = archive, MAX_BYTES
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
        pages, code_blocks = [], 0
        guide = self._package.iterfind("{*}guide/{*}reference[@type='toc']")
        contents_pages = {self._name(entry) for entry in guide}
        for name in self._spine():
            page = markup.Page(self._text(name))
            if name in contents_pages and page.is_mostly_links():  # or it holds more of the book as well
                continue
            pages.append((name, list(page.blocks())))
            code_blocks += page.code_blocks
        chapters = _by_contents(pages, self._contents())
        if len(chapters) == 1:
            chapters = markup.by_headings(block for _, blocks in pages for block in blocks)
        title, author, language = (
            one_line(self._package.findtext(f"{{*}}metadata//{{*}}{name}", ""))
            for name in ("title", "creator", "language")
        )
        return Document(chapters, title, author, _language(language), code_blocks, self._cover())

    def _cover(self) -> Cover | None:
        named = self._package.iterfind("{*}metadata//{*}meta[@name='cover']")  # EPUB 2's way
        items = [item for item in self._items.values() if "cover-image" in item.get("properties", "").split()]
        items += [self._items[key] for meta in named if (key := meta.get("content")) in self._items]
        for item in items:
            kind, info = item.get("media-type", ""), self._files.get(self._name(item))
            if kind.startswith("image/") and info and info.file_size <= MAX_BYTES:
                with self._archive.open(info) as file:
                    return Cover(file.read(info.file_size + 1), kind)
        return None

    def _spine(self) -> list[str]:
        names = []
        for entry in self._package.iterfind("{*}spine/{*}itemref"):
            if (item := self._items.get(entry.get("idref"))) is None:
                raise InvalidArgument(f"its spine names {entry.get('idref')!r}, which its manifest lacks")
            is_page = (
                item.get("media-type") in _PAGE_TYPES and "nav" not in item.get("properties", "").split()
            )
            if is_page and entry.get("linear") != "no":
                names.append(self._name(item))
        return names

    def _contents(self) -> dict[Place, str]:
        """Empty if the table is missing or damaged: the book can still be read."""
        items = [item for item in self._items.values() if self._name(item) in self._files]
        for name in (self._name(item) for item in items if "nav" in item.get("properties", "").split()):
            for nav in markup.Page(self._text(name)).soup.find_all("nav"):
                if markup.roles(nav) & {"toc", "doc-toc"}:
                    return {_place(name, str(a["href"])): a.get_text() for a in nav.find_all("a", href=True)}
        for name in (self._name(item) for item in items if "dtbncx" in item.get("media-type", "")):
            # Many of these files are not well-formed XML.
            points = markup.Page(self._text(name)).soup.find_all("navpoint")
            pairs = ((point.find("content", src=True), point.find("text")) for point in points)
            return {_place(name, str(to["src"])): label.get_text() for to, label in pairs if to and label}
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

    def _text(self, name: str) -> str:
        if (info := self._files.get(name)) is None:
            raise InvalidArgument(f"it is not a whole EPUB file: it lacks {name!r}")
        if name in self._encrypted:
            raise InvalidArgument(_DRM)
        if info.flag_bits & 1:
            raise InvalidArgument("it is protected by a password; use a copy without one")
        # zipfile cannot bound the other methods, and EPUB forbids them.
        if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise InvalidArgument(f"its {name!r} is compressed by a method that EPUB does not allow")
        self._bytes_left -= info.file_size
        if self._bytes_left < 0:
            raise InvalidArgument(
                f"its text unpacks to over {MAX_BYTES >> 20} MiB, the limit; is it a zip bomb?"
            )
        with self._archive.open(info) as file:
            data = file.read(info.file_size + 1)
        if not data:
            return ""
        text = bs4.UnicodeDammit(data, user_encodings=["utf-8"], is_html=True).unicode_markup or ""
        if not text.lstrip().startswith("<"):  # Kobo encrypts pages without listing them
            protected = any(posixpath.basename(other) == "rights.xml" for other in self._files)
            raise InvalidArgument(_DRM if protected else f"its {name!r} is damaged or encrypted")
        return text


def _by_contents(pages: list[tuple[str, list[markup.Block]]], titles: dict[Place, str]) -> list[Chapter]:
    chapters = [Chapter()]
    for name, blocks in pages:
        ids = {anchor for block in blocks for anchor in block.anchors}
        # An entry whose id is not in the page leads to the top, as in a reading app.
        tops = [title for (page, anchor), title in titles.items() if page == name and anchor not in ids]
        chapters += [Chapter(one_line(title)) for title in tops[:1]]
        for block in blocks:
            chapters += [Chapter(one_line(titles[name, at])) for at in block.anchors if (name, at) in titles]
            chapters[-1].paragraphs += [block.paragraph] if block.text else []
    return chapters


def _place(source: str, link: str) -> Place:
    path, _, anchor = link.partition("#")
    name = posixpath.join(posixpath.dirname(source), urllib.parse.unquote(path)) if path else source
    return _composed(posixpath.normpath(name).lstrip("/")), urllib.parse.unquote(anchor)


def _composed(name: str) -> str:
    return unicodedata.normalize("NFC", name)


def _language(tag: str) -> str | None:
    code = tag.lower().replace("_", "-").partition("-")[0]
    return code if len(code) == 2 else "auto" if code else None
