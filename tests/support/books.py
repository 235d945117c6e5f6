"""Small books in every kind of file, and what `tritone normalize` makes of them."""

import contextlib
import io
import json
import re
import zipfile
from typing import NamedTuple

from tritone.cli import main

KINDS = ["txt", "md", "html", "epub"]


class Preview(NamedTuple):
    chapters: list[str]
    words: str  # as they are read, with no punctuation
    messages: list[str]


def preview(path, content, *flags):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    with (
        contextlib.redirect_stdout(out := io.TextIOWrapper(io.BytesIO())),
        contextlib.redirect_stderr(errors := io.StringIO()),
    ):
        assert main(["normalize", "--json", f"--file={path}", *flags]) == 0, errors.getvalue()
    found = json.loads(out.buffer.getvalue())
    words = " ".join(re.findall(r"\w+", " ".join(found["segments"])))
    return Preview(found["chapters"], words, errors.getvalue().splitlines())


def epub_of(pages, spine=None, contents=(), metadata="", items="", files=None):
    """`pages` are the bodies of 0.xhtml and so on, and `contents` has pairs of a link and a title."""
    kind = 'media-type="application/xhtml+xml"'
    items += "".join(f'<item id="p{n}" href="{n}.xhtml" {kind}/>' for n in range(len(pages)))
    order = "".join(f'<itemref idref="p{n}"/>' for n in spine or range(len(pages)))
    links = "".join(f'<li><a href="{link}">{title}</a></li>' for link, title in contents)
    head = '<head><title/><link rel="stylesheet" href="book.css"/></head>'
    everything = {
        "META-INF/container.xml": '<container><rootfile full-path="book.opf"/></container>',
        "book.opf": f"<package><metadata>{metadata}</metadata><manifest>{items}"
        f'<item id="nav" href="nav" {kind} properties="nav"/></manifest><spine>{order}</spine></package>',
        "nav": f'<nav epub:type="toc"><ol>{links}</ol></nav>',
        **{f"{n}.xhtml": f"<html>{head}<body>{body}</body></html>" for n, body in enumerate(pages)},
        **(files or {}),
    }
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in everything.items():
            archive.writestr(name, content)
    return data.getvalue()


def book(kind, paragraphs):
    """The same paragraphs in any kind of file. Headings begin with `#`, as in Markdown."""
    split = [re.fullmatch(r"(?s)(?:(#+) )?(.*)", each).groups("") for each in paragraphs]
    if kind in ("txt", "md"):
        return "\n\n".join(paragraphs if kind == "md" else (text for _, text in split)) + "\n"
    tags = [(f"h{len(marks)}" if marks else "p", text.replace("<", "&lt;")) for marks, text in split]
    body = "".join(f"<{tag}>{text}</{tag}>" for tag, text in tags)
    return body if kind == "html" else epub_of([body])
