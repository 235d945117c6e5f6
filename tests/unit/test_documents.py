"""Files as people save them, read into chapters and cut into parts."""

import io
import struct
import unicodedata
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tritone.cli import inputs, main
from tritone.cli.narration import parts, plain
from tritone.cli.narration.document import MAX_BYTES, Chapter, Document
from tritone_client import InvalidArgument

TEXT = "“Où ça?” — Déjà 5 €.\nIt’s été.\n\nAção é bênção.\n"


@pytest.fixture
def read(tmp_path):
    def read(name, content):
        (path := tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return inputs.document(path)

    return read


def outline(document):
    return [(chapter.title, chapter.paragraphs) for chapter in document.chapters if chapter.paragraphs]


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("mark", "encoding"),
    [("", "utf-8"), ("", "cp1252"), *(("\ufeff", f"utf-{n}") for n in ("8", "16-le", "16-be", "32-le"))],
)
def test_encodings_and_line_ends(tmp_path, mark, encoding, line_end):
    (path := tmp_path / "a.txt").write_bytes((mark + TEXT.replace("\n", line_end)).encode(encoding))
    assert inputs.text(path) == TEXT


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_empty_file(read, encoding):
    assert outline(read("a.txt", "".encode(encoding))) == []


def test_colour_codes_page_ends_and_marks_between_joined_files(read):
    assert outline(read("a.txt", "\x1b[1;32mOne\x1b[0m\f\ufeffTwo\0")) == [("", ["One", "Two"])]


def test_accents_as_macos_stores_them(read):
    assert read("a.txt", unicodedata.normalize("NFD", TEXT)) == read("b.txt", TEXT)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("Hello there.".encode("utf-16-le"), "needs --encoding"),
        ("Hello there.".encode("utf-16")[:-1], "needs --encoding"),
        (bytes(range(256)) * 9, "is not text"),
        (b"%PDF-1.7 words", "a PDF file"),
        (b"{\\rtf1 words}", "an RTF file"),
        (b"PK\x03\x04word/document.xml", "as Word saves"),
    ],
)
def test_what_is_not_text_is_refused(read, content, cause):
    with pytest.raises(InvalidArgument, match=cause):
        read("a.txt", content)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Привет, как дела?", "cp1251"),
        ("今天天气很好，我们去公园。", "gbk"),
        ("Dzień dobry, Łucjo.", "cp1250"),
    ],
)
def test_another_encoding_is_named_as_the_cause_and_then_given(tmp_path, capsys, text, encoding):
    (path := tmp_path / "a.txt").write_bytes(text.encode(encoding))
    inputs.text(path)
    assert "give --encoding" in capsys.readouterr().err
    assert inputs.text(path, encoding) == inputs.prose(path, encoding) == text
    assert outline(inputs.document(path, encoding)) == [("", [text])]
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize(
    ("encoding", "cause"), [("utf-8", "position 3"), ("klingon", "unknown"), ("hex", "hex")]
)
def test_an_encoding_that_does_not_fit(tmp_path, capsys, encoding, cause):
    (path := tmp_path / "a.txt").write_bytes("Café au lait".encode("cp1252"))
    assert main(["normalize", f"--file={path}", f"--encoding={encoding}"]) == 1
    assert cause in capsys.readouterr().err


def test_a_text_over_the_limit(tmp_path):
    with (path := tmp_path / "a.txt").open("wb") as file:
        file.truncate(2 * MAX_BYTES)
    with pytest.raises(InvalidArgument, match="limit of 64 MiB"):
        inputs.text(path)


LONG = "It goes on and on" + " and on" * 25 + "."


@pytest.mark.parametrize(
    ("text", "paragraphs"),
    [
        ("One ends.\nTwo is hard\nwrapped. \n \t\n\nThree", ["One ends.\nTwo is hard\nwrapped.", "Three"]),
        ("  One is\nshort.\n  Two is\ntoo.", ["One is\nshort.", "Two is\ntoo."]),
        ("  A verse.\n  Another.", ["A verse.\nAnother."]),
        (f"{LONG}\n“Yes.”\n{LONG}", [LONG, "“Yes.”", LONG]),
        ("a well-\nknown one -\nor two", ["a well-known one -\nor two"]),
    ],
)
def test_paragraphs_of_plain_text(text, paragraphs):
    assert outline(plain.read(text)) == [("", paragraphs)]


@pytest.mark.parametrize(
    "title",
    ["CHAPTER IV.\nThe Rabbit", "Chapter 12", "Chapter Twenty-One", "Part Two: Home", "Глава 3", "第十章 雪"],
)
def test_chapters_of_plain_text(title):
    prose = ["Chapter one was dull.", "Part of it.", "Book I liked best."]
    assert outline(plain.read("\n\n".join([*prose, title, "Text."]))) == [
        ("", prose),
        (title.replace("\n", " "), ["# " + title.replace("\n", " "), "Text."]),
    ]


MARKDOWN = """---
title: Hidden
tags: [a, b]
---
# The *Book*

One
---

A [link][ref] is hard
wrapped.[^1] <break time="1s"/> AT&amp;T ![a picture](a.png)<!-- no -->

```python
# not a heading

print(1)
```

### Detail

    Indented prose.

1984. A year

## Two

- first
- second

| Name | Age |
|---|---|
| Ann | 3 |

[^1]: Aside
[^2]: Another

[ref]: https://example.com
"""


def test_markdown(read):
    document = read("a.MD", MARKDOWN)
    first = 'A link is hard wrapped. <break time="1s"/> AT&T'
    assert outline(document) == [
        ("The Book", ["# The Book"]),
        ("One", ["# One", first, "# Detail", "Indented prose.", "- 1984. A year"]),
        ("Two", ["# Two", "- first", "- second", "- Name, Age", "- Ann, 3", "- Aside", "- Another"]),
    ]
    assert document.title == "Hidden"
    counts = ["Front matter fields", "Pictures", "Code blocks"]
    assert document.left_out == [f"{kind} left out: 1" for kind in (*counts, "Note marks")]


def test_markdown_loses_no_prose_unnoticed(read):
    found = outline(read("a.md", "---\n\nIt began.\n\n---\n\nIt ended."))
    assert found == [("", ["It began.", '<break time="1.2s"/>', "It ended."])]
    with pytest.raises(InvalidArgument, match="line 6 opens is never closed"):
        read("a.md", "---\na: b\n---\nOne.\n\n```\ncode\n\nThe rest of the book.\n")


def test_wrapped_chinese_gains_no_spaces(read):
    assert outline(read("a.md", "今天天\n气很好，\n走吧。OK\nthen")) == [
        ("", ["今天天气很好，走吧。OK then"])
    ]


def test_html_with_tags_left_open(read):
    html = "<title>No</title><style>p {}</style>" + "<p>Line<br>two <b>bo</b>ld" * 2000
    assert outline(read("a.html", html)) == [("", ["Line two bold"] * 2000)]


def test_links_to_notes_are_silent_and_other_links_are_read(read):
    html = 'See<a href="#n"><sup>1</sup></a> page <a href="#p">12</a>.<a href="b.html#n">[2]</a>'
    assert outline(read("a.html", html)) == [("", ["See page 12."])]


def page(body, declaration=""):
    return f'{declaration}<html xmlns="http://www.w3.org/1999/xhtml"><head><title/></head><body>{body}</body></html>'


ENTRIES = [
    ("text/z%20one.xhtml", "First &amp; best"),
    ("text/a.xhtml#two", "Second"),
    ("text/a.xhtml#c", "Third"),
]
NAV = (
    '<nav epub:type="landmarks"><a href="text/a.xhtml">Start</a></nav><nav epub:type="toc"><ol>{}</ol></nav>'
)
POINT = '<navPoint><navLabel><text>{1}&nbsp;</text></navLabel><content src="{0}"/>'
CONTENTS = {
    3: page(NAV.format("".join(f'<li><a href="{href}">{title}</a></li>' for href, title in ENTRIES))),
    2: f"<ncx><navMap>{''.join(POINT.format(*entry) for entry in ENTRIES)}{'</navPoint>' * 3}</navMap></ncx>",
}
CHAPTERS = [
    ("First & best", ["# One", "It began\u00adwell, 漢 said.", "Café goes on."]),
    ("Second", ["# Two", "Middle."]),
    ("Third", ["# Three", "End."]),
]


def epub(version=3, changes=None, method=zipfile.ZIP_DEFLATED):
    kind = 'media-type="application/xhtml+xml"'
    contents = f'{kind} properties="nav"' if version == 3 else 'media-type="application/x-dtbncx+xml"'
    files = {
        "mimetype": "application/epub+zip",
        "META-INF/container.xml": '<container xmlns="urn:oasis:names:tc:opendocument:xmlns:container">'
        '<rootfiles><rootfile full-path="OPS/book.opf"/></rootfiles></container>',
        "OPS/book.opf": f"""<?xml version="1.0" encoding="UTF-8"?>
            <package xmlns="http://www.idpf.org/2007/opf" version="{version}.0">
            <metadata xmlns:dc="http://purl.org/dc/elements/1.1/">
            <dc:title>A Tale</dc:title><dc:creator>Anon</dc:creator>
            <dc:language>en-GB</dc:language></metadata>
            <manifest><item id="a" href="text/a.xhtml" {kind}/><item id="z" href="text/z%20one.xhtml" {kind}/>
            <item id="m" href="text/../m.xhtml" {kind}/><item id="n" href="notes.xhtml" {kind}/>
            <item id="links" href="links.xhtml" {kind}/><item id="toc" href="contents" {contents}/></manifest>
            <spine toc="toc"><itemref idref="toc"/><itemref idref="z"/><itemref idref="n" linear="no"/>
            <itemref idref="m"/><itemref idref="a"/><itemref idref="links"/></spine>
            <guide><reference type="toc" href="links.xhtml"/><reference type="toc" href="m.xhtml"/></guide>
            </package>""",
        "OPS/contents": CONTENTS[version],
        "OPS/text/a.xhtml": page(
            '<h1><a id="two"/>Two</h1><p>Middle.</p><section id="c"><h1>Three</h1>End.</section>'
        ).encode("utf-16"),
        "OPS/m.xhtml": page("Café goes on.", '<?xml version="1.0" encoding="iso-8859-1"?>').encode("latin-1"),
        "OPS/links.xhtml": page('<h1>Contents</h1><a href="m.xhtml">One</a>'),
        "OPS/notes.xhtml": page("<p>Not in the flow.</p>"),
        "OPS/text/z one.xhtml": page(
            '<h1>One</h1><p>It\n<i>began</i>&shy;well<a epub:type="noteref">1</a>,'
            ' <span role="doc-pagebreak">7</span><ruby>漢<rt>kan</rt></ruby>&nbsp;said.</p>'
        ),
    } | (changes or {})
    with zipfile.ZipFile(data := io.BytesIO(), "w", method) as archive:
        for name, content in files.items():
            if content is not None:
                archive.writestr(name, content)
    return data.getvalue()


def encrypted(name):
    reference = f'<CipherReference xmlns="http://www.w3.org/2001/04/xmlenc#" URI="{name}"/>'
    return {"META-INF/encryption.xml": f"<encryption>{reference}</encryption>"}


@pytest.mark.parametrize("version", [2, 3])
def test_epub(read, version):
    document = read("book", epub(version, encrypted("OPS/font.otf")))
    assert outline(document) == CHAPTERS
    assert (document.title, document.author, document.language) == ("A Tale", "Anon", "en")


def test_an_epub_without_contents_has_its_headings_for_chapters(read):
    found = outline(read("a.epub", epub(changes={"OPS/contents": None})))
    assert found == [(paragraphs[0][2:], paragraphs) for _, paragraphs in CHAPTERS]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        (encrypted("OPS/text/z%20one.xhtml"), "DRM"),
        ({"rights.xml": "<kdrm/>", "OPS/m.xhtml": bytes(range(256))}, "DRM"),
        ({"OPS/m.xhtml": bytes(range(256))}, "damaged or encrypted"),
        ({"OPS/m.xhtml": None}, "lacks 'OPS/m.xhtml'"),
        ({"META-INF/container.xml": None}, "lacks 'META-INF/container.xml'"),
        ({"OPS/book.opf": "<package>"}, "damaged"),
        ({"OPS/book.opf": '<!DOCTYPE p [<!ENTITY a "aaa">]><p>&a;</p>'}, "entities"),
    ],
)
def test_an_epub_that_cannot_be_read(read, changes, cause):
    with pytest.raises(InvalidArgument, match=f"cannot read .*a.epub: .*{cause}"):
        read("a.epub", epub(changes=changes))


def test_zip_bombs(read):
    bomb = epub(changes={"OPS/m.xhtml": b" " * MAX_BYTES})
    understated = bomb.replace(struct.pack("<I", MAX_BYTES), struct.pack("<I", 100))
    for data, cause in (bomb, "zip bomb"), (understated, "CRC"), (epub(method=zipfile.ZIP_BZIP2), "method"):
        with pytest.raises(InvalidArgument, match=cause):
            read("a.epub", data)


def test_an_epub_cut_short(read):
    with pytest.raises(InvalidArgument, match="not a whole EPUB"):
        read("a.epub", epub()[:-200])


WORDS = [
    "a",
    "Dr.",
    "3.5",
    "1, 000",
    "yesterday.",
    "No!",
    "river,",
    "你好。",
    "***",
    '<break time="1s"/>',
    "x" * 700,
]
PARAGRAPHS = st.tuples(
    st.lists(st.sampled_from(WORDS), min_size=1, max_size=8), st.sampled_from([1, 9, 90])
).map(lambda drawn: " ".join(drawn[0] * drawn[1]))


@given(st.lists(PARAGRAPHS, max_size=6))
def test_parts_keep_every_word_in_order(paragraphs):
    found = parts.split(Document([Chapter("One", ["Start.", *paragraphs])]))
    assert " ".join(part.text for part in found).split() == " ".join(["Start.", *paragraphs]).split()
    assert [part.chapter for part in found] == ["One"] + [None] * (len(found) - 1)
    for part in found:
        assert part.text.count("<break") == part.text.count("/>")
        assert max(map(len, part.text.split("\n\n"))) <= 2000


@pytest.mark.parametrize(
    "sentence", ["Dr. Lee paid approx. 3.50 to Messrs. Day yesterday. ", "他说：“今天天气很好，走吧。”"]
)
def test_a_long_paragraph_is_cut_between_sentences(sentence):
    found = parts.split(plain.read(sentence * 400))
    assert len(found) > 3
    assert {(f"{part.text} ".replace(sentence, "").strip(), part.pause) for part in found} == {("", 0)}


def test_a_text_with_no_spaces_is_cut_too():
    found = parts.split(plain.read("字" * 5000))
    assert sum(len(part.text) for part in found) == 5000
    assert max(len(part.text) for part in found) <= 2000


def test_no_part_is_blank():
    assert [part.text for part in parts.split(plain.read(f"One{' ' * 9000}two"))] == ["One", "two"]


def test_pauses_between_parts():
    full = "word " * 199 + "end."
    chapters = [
        Chapter("", ["* * *"]),
        Chapter("A", [full, full, '<break time="3s"/>', full]),
        Chapter("B", ["End."]),
    ]
    assert [(part.chapter, part.pause) for part in parts.split(Document(chapters))] == [
        ("A", 0),
        (None, parts.PARAGRAPH_PAUSE),
        (None, 0),
        ("B", parts.CHAPTER_PAUSE),
    ]
