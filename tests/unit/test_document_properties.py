"""Whatever a document's markup, all its prose is spoken, at a cost in proportion to its size."""

import html
import itertools
import random
import sys

import pytest

from support.books import KINDS, book, epub_of, preview
from tritone.cli import inputs
from tritone.cli.narration.layout.blocks import MAX_ELEMENTS
from tritone_client import InvalidArgument

# Each @ becomes a word that is used nowhere else.
PROSE = [
    "@ @.",
    "@ <@> @.",
    "@ <@ @> @.",
    "Use <script> @.",
    "<style> @ @.",
    "<title> @.",
    "@ <!-- @.",
    "<!-- @",
]
PROSE += [
    "@ <break @> @.",
    "@ <think> @.",
    "@ & @ < @.",
    "[@] @ (@).",
    "@ <?@ @.",
    "[@]: @.",
    "<nav> @",
    "* * *",
]
PROSE += ["@ $@$ `@` @.", "@ <speak> <voice> <desc> @.", "@ <tool_call> @."]
PROSE += ["## Chapter 1", "## II", "# @", "### @ @", "Contents", "17", "[Illustration: @]", "@[1]", "[1] @."]
MARKDOWN = [
    "- @\n  - @",
    "> @\n> > @",
    "`<@>` `@[@](@)`",
    "| @ |\n|---|\n| @ | @ |",
    "**@** _@_ ~~@~~",
    "1. @",
]
MARKDOWN += [
    "[@](a.md) @[^1]",
    "[^1]: @",
    "<div>\n@\n</div>",
    "@ <b>@</b> <svg> @ </svg>",
    "---\n@: @\n@ @ @.\n---",
]
MARKDOWN += [
    "\n".join(f"{'  ' * depth}- @" for depth in range(60)),
    ">" * 150 + " @",
    "[" * 60 + "@",
    "    @",
]
HTML = [
    "<p>@ @",
    "<div>@ ",
    "</div>",
    "<a href='#x'>@ ",
    "<b>@</p> @</b>",
    "<script>@ ",
    "<title>@ ",
    "<!-- @ ",
]
HTML += [
    "<li>@<li>@ ",
    "<table><tr><td>@<td>@</table>",
    "<pre>@\n\n@</pre>",
    "<p><![CDATA[@]]></p>",
    "<h2>@ ",
]
HTML += [
    "<p>@ &lt;@&gt; &amp;@; @</p>",
    "<code>&lt;@&gt;[@](@)</code> ",
    '<p class="page">@ @</p>',
    "<nav>@ ",
]
HTML += ['<span class="pagenum">@ @</span> ', "<p>@ <@ @</p>", "<p>@ <sup>@</sup></p>", "<math><mi>@</mi> "]


def filled(pieces):
    names = ("zu" + "".join(letters) for letters in itertools.product("bdfgk", "aeiou", repeat=3))
    words = [next(names) for _ in range(sum(piece.count("@") for piece in pieces))]
    unused = iter(words)
    return ["".join(next(unused) if sign == "@" else sign for sign in piece) for piece in pieces], words


@pytest.mark.parametrize("kind", KINDS)
def test_every_word_of_prose_is_spoken_once_and_in_order(tmp_path, kind):
    for seed in range(80):
        draw = random.Random(seed)
        is_html = kind in ("html", "epub") and seed % 2
        choices = HTML if is_html else PROSE + MARKDOWN * (kind == "md")
        pieces, words = filled(["@.", *draw.choices(choices, k=draw.randint(1, 12)), " @."])
        content = book(kind, pieces)
        if is_html:
            content = " ".join(pieces) if kind == "html" else epub_of([" ".join(pieces)])
        found = preview(tmp_path / f"a.{kind}", content)
        assert [word for word in found.words.split() if word.startswith("zu")] == words, pieces


@pytest.mark.parametrize("kind", KINDS)
def test_a_tag_that_prose_names_is_spoken(tmp_path, kind):
    found = preview(tmp_path / f"a.{kind}", book(kind, ["Use the <script> tag.", "A <break room> sign."]))
    assert found.words == "use the script tag a break room sign"


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "a.srt"])
def test_so_is_one_in_a_row_or_a_subtitle(tmp_path, name):
    form = {"a.csv": "text\n%s", "a.jsonl": '{"text": "%s"}', "a.srt": "0:01,0 --> 0:02,0\n%s"}[name]
    found = preview(tmp_path / name, form % "Use <script> or <think> in the <break room> now.")
    assert found.words == "use script or think in the break room now"


SSML = '<sub alias="a">b</sub><voice name="c">d</voice><think>e</think><break time="1s"/>'


@pytest.mark.parametrize(
    ("kind", "content"),
    [
        *((kind, f"`{SSML}`") for kind in ("txt", "md")),
        *((kind, html.escape(SSML)) for kind in KINDS),
        ("md", SSML.replace("<", "\\<")),
        ("html", f"<code>{html.escape(SSML)}</code>"),
        ("epub", f"<pre><![CDATA[{SSML}]]></pre>"),
    ],
    ids=lambda value: value[:8],
)
def test_ssml_that_is_escaped_or_set_as_code_stays_text(tmp_path, kind, content):
    found = preview(tmp_path / f"a.{kind}", epub_of([content]) if kind == "epub" else content)
    assert found.words == (
        "sub alias equals a b sub voice name equals c d voice think e think break time equals one second"
    )


@pytest.mark.parametrize("signs", ["```", "~~~ verse"])
def test_prose_that_looks_like_a_fence_opens_none(tmp_path, signs):
    found = preview(tmp_path / "a.html", f"<p>Up.</p><p>{signs}</p><p>On.</p><hr/><p>Down.</p>")
    assert found.words.replace(" verse", "") == "up on down"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.md", "<think>\nWell.\n\nHm.\n</think>\n\nYes.", "reasoning left out: 4"),
        ("a.txt", "Yes.\n\n[THINK] Well." + "\n\nHm." * 400, "all after [THINK], which is never closed"),
    ],
    ids=["md", "txt"],
)
def test_reasoning_is_left_out_and_named(tmp_path, name, content, message):
    found = preview(tmp_path / name, content)
    assert found.words == "yes" and found.messages[0].endswith(message)


def work(path, content):
    """The lines of Python that reading it runs."""
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    lines, before = 0, sys.gettrace()

    def count(frame, event, argument):
        nonlocal lines
        lines += 1
        return count

    sys.settrace(count)
    try:
        inputs.document(path)
    finally:
        sys.settrace(before)
    return lines


TAGS = [
    "<a href='#n'>1",
    "<a href='#n'>",
    "<p>",
    "<p/>",
    "<div>",
    "</div>",
    "<sup>",
    "</sup>",
    "<pre>",
    "<h1>x",
]
TAGS += [
    "<a ",
    "<!--",
    "<script>",
    "<math><msup>",
    "</math>",
    "<li>",
    "<td>",
    "<i hidden>",
    "</a>",
    "<nav>",
    "I",
]
TAGS += ["<style>.a{", "<h2>II</h2>", "<img alt='T'>", "<b class='pagenum'>", "</b>", "<p>Contents", "<code>"]
LINES = [
    "Contents\n\n",
    "Chapter 1\n\n",
    "I\n\n",
    "2\n\n",
    "a\n",
    "[1] a\n\n",
    "[Footnote 1: a\n\n",
    "* * *\n\n",
]
LINES += [
    "[Illustration]\n\n",
    "- ",
    "> ",
    "[",
    "<b>",
    "<!--\n",
    "<div>\n",
    "|a|\n|-|\n",
    "# a\n",
    "*a ",
    "[a]: /\n",
]
LINES += [
    "*** START OF THE PROJECT GUTENBERG EBOOK ***\n\n",
    "End of Project Gutenberg\n\n",
    "a  5\n",
    "a,\n\n",
]


@pytest.mark.parametrize("kind", KINDS)
def test_work_grows_no_faster_than_the_file(tmp_path, kind):
    path = tmp_path / f"a.{kind}"
    for seed in range(8 if kind == "md" else 20):
        draw = random.Random(seed)
        runs = ["".join(draw.choices(LINES if kind in ("txt", "md") else TAGS, k=2)) for _ in range(2)]
        runs = runs if seed else ["<a href='#n'>1", "</a>"]
        texts = ["".join(run * times for run in runs) for times in (1, 85, 170)]
        _, small, large = (work(path, epub_of([text]) if kind == "epub" else text) for text in texts)
        assert large < 2.3 * small, runs


def test_work_grows_no_faster_than_an_epubs_pages(tmp_path):
    def of(count):
        contents = [(f"{n}.xhtml#x", "A") for n in range(count)]
        return epub_of(
            ["<p>a</p>"] * count, contents=contents, files={"book.css": ".a{display:none}" * count}
        )

    _, small, large = (work(tmp_path / "a.epub", of(count)) for count in (1, 100, 400))
    assert large < 4.2 * small


def test_a_page_is_read_once_however_often_the_spine_names_it(tmp_path):
    found = preview(tmp_path / "a.epub", epub_of(["<p>Once.</p>"], spine=[0] * 1000))
    assert found == ([], "once", ["Repeated pages left out: 999"])


@pytest.mark.parametrize("repeated", ["<p/>" * 300_000, "<div>" * 300_000, "a " * 3_000_000], ids=len)
def test_a_small_epub_that_would_cost_much_is_refused(tmp_path, repeated):
    (path := tmp_path / "a.epub").write_bytes(epub_of([repeated]))
    with pytest.raises(InvalidArgument, match="the limit for its size"):
        inputs.document(path)


@pytest.mark.parametrize(("kind", "element"), [("txt", "a\n"), ("md", "*"), ("html", "<p>")])
def test_the_limit_on_elements(tmp_path, kind, element):
    (path := tmp_path / f"a.{kind}").write_text(element * (MAX_ELEMENTS + 1))
    with pytest.raises(InvalidArgument, match="over 1,000,000"):
        inputs.document(path)
