"""Books as they are really typeset: their chapters, what is left out, and what is said."""

import json

import pytest

from support import ROOT
from support.books import KINDS, book, epub_of, preview
from tritone.cli import inputs
from tritone.cli.narration.document import Cover
from tritone.cli.narration.layout.chapters import SCENE_BREAK

A, B, C = "The ferry left before dawn.", "By noon the fog had lifted.", "At dusk they tied her up."
a, b, c = (sentence.lower()[:-1] for sentence in (A, B, C))


@pytest.fixture(params=KINDS)
def shown(request, tmp_path):
    """Previews the same paragraphs in each kind of file."""
    path = tmp_path / f"a.{request.param}"
    return lambda paragraphs, *flags: preview(path, book(request.param, paragraphs), *flags)


@pytest.fixture(params=["html", "epub", "md"])
def shown_html(request, tmp_path):
    path = tmp_path / f"a.{request.param}"
    return lambda body, *flags: preview(path, epub_of([body]) if request.param == "epub" else body, *flags)


def read(path, content):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return inputs.document(path)


@pytest.mark.parametrize(
    ("language", "first", "second", "said"),
    [
        ("en", "I", "II", "one|two"),
        ("en", "V.", "VI.", "five|six"),
        ("en", "XLIX", "L", "forty nine|fifty"),
        ("en", "ix", "x", "nine|ten"),
        ("en", "1", "2", "one|two"),
        ("en", "01", "02", "one|two"),
        ("en", "ONE", "TWO", "one|two"),
        ("en", "Chapter 09", "Chapter 10", "chapter nine|chapter ten"),
        ("en", "Chapter XL", "Chapter C", "chapter forty|chapter one hundred"),
        ("en", "I. The Quay", "II. The Fog", "one the quay|two the fog"),
        ("en", "Chapter Twenty", "Chapter Twenty One", "chapter twenty|chapter twenty one"),
        ("fr", "Chapitre vingt", "Chapitre vingt et un", "chapitre vingt|chapitre vingt et un"),
        ("de", "Kapitel I", "Kapitel II", "kapitel eins|kapitel zwei"),
        ("de", "Erstes Kapitel", "Zweites Kapitel", "erstes kapitel|zweites kapitel"),
        ("fr", "IV", "V", "quatre|cinq"),
        ("ru", "Глава I", "Глава II", "глава первая|глава вторая"),
        ("zh", "一", "二", "一|二"),
        ("zh", "第01章", "第02章", "第一章|第二章"),
    ],
)
def test_numbered_chapters(shown, language, first, second, said):
    found = shown([f"## {first}", A, f"## {second}", B], f"--language={language}")
    assert found.chapters == [first, second]
    assert found.words == "{} {a} {} {b}".format(*said.split("|"), a=a, b=b)


def test_letters_that_are_no_numbers(shown_html):
    titles = ["I Meet Her", "MIX", "C", "D. H. Lane"]
    found = shown_html("".join(f"<h2>{title}</h2><p>{A}</p>" for title in titles))
    assert found.words == " ".join(f"{title.lower().replace('.', '')} {a}" for title in titles)


@pytest.mark.parametrize(
    "paragraphs",
    [
        ["I", A],
        ["1. Milk", "2. Eggs", A],
        ["3", "4", "5", A],
        ["1. She left the quay.", A, "2. She came home.", B],
    ],
)
def test_plain_text_that_has_no_chapters(tmp_path, paragraphs):
    found = preview(tmp_path / "a.txt", book("txt", paragraphs))
    assert (found.chapters, found.messages) == ([], [])


def test_headings_with_no_blank_line_after_them(tmp_path):
    assert preview(tmp_path / "a.txt", f"I\n{A}\nII\n{B}\n\nIII\nHome\n\n{C}").chapters[:2] == ["I", "II"]


@pytest.mark.parametrize(
    "contents",
    [
        ["## CONTENTS", "CHAPTER I. The Quay", "CHAPTER II. The Fog"],
        ["CHAPTER I. The Quay", "CHAPTER II. The Fog"],
        ["## Inhalt", "I. The Quay . . . . 1", "II. The Fog . . . . 17"],
        ["Contents", "Chapter I", "Chapter II"],
        ["## 目录", "The Quay", "The Fog"],
    ],
)
def test_a_contents_list_is_left_out(shown, contents):
    found = shown(
        [*contents, "For my dear mother.", "## CHAPTER I. The Quay", A, "## CHAPTER II. The Fog", B]
    )
    assert found.chapters == ["CHAPTER I. The Quay", "CHAPTER II. The Fog"]
    assert found.words == f"for my dear mother chapter one the quay {a} chapter two the fog {b}"
    assert found.messages == ["Contents lists left out: 1"]


def test_a_contents_list_at_the_end(shown):
    found = shown(
        ["## Chapitre 1", A, "## Chapitre 2", B, "## TABLE", "Chapitre 1 ... 1", "Chapitre 2 ... 9"]
    )
    assert found == (
        ["Chapitre 1", "Chapitre 2"],
        f"chapitre one {a} chapitre two {b}",
        ["Contents lists left out: 1"],
    )


def test_headings_that_are_not_marked_as_such(shown):
    assert shown(["I", A, "II", B]) == (["I", "II"], f"one {a} two {b}", [])


def test_a_number_and_a_title_in_one_heading(shown_html):
    found = shown_html(f"<h2><b>I</b><i>The Quay</i></h2><p>{A}</p><h2>II<br/>The Fog</h2><p>{B}</p>")
    assert found[:2] == (["I The Quay", "II The Fog"], f"one the quay {a} two the fog {b}")


def test_a_contents_list_names_the_chapters_of_plain_text(tmp_path):
    text = book("txt", ["CONTENTS", "The Quay   1\nThe Fog   9", "THE QUAY", A, "THE FOG", B])
    assert preview(tmp_path / "a.txt", text).chapters == ["THE QUAY", "THE FOG"]


def test_a_list_that_has_most_titles_names_every_numbered_chapter(tmp_path):
    listed = "1. THE QUAY   1\n2. I GO ABOARD   5\n3. THE FOG   9"
    chapters = ["1", "The Quay", A, "2", "I Go Aboard", B, "3", "The Fog", C]
    found = preview(tmp_path / "a.txt", book("txt", ["CONTENTS", listed, *chapters]))
    assert found.chapters == ["1 The Quay", "2 I Go Aboard", "3 The Fog"]


def test_a_listed_title_starts_no_chapter_in_the_middle_of_another(tmp_path):
    listed = ["BO", "CONTENTS", "CHAPTER I", "Ann's Diary   1", "CHAPTER II", "Bo's Diary   9", "BO"]
    chapters = ["CHAPTER I", "Ann's Diary", A, "Bo's Diary", B, '"BO."', "CHAPTER II", "Bo's _Diary_", C]
    found = preview(tmp_path / "a.txt", book("txt", listed + chapters))
    assert found.chapters == ["CHAPTER I Ann's Diary", "CHAPTER II Bo's Diary"]


def test_a_list_in_parts_that_each_head_their_column(tmp_path):
    listed = ["CONTENTS", "PAGE\nThe Quay   1\nThe Fog   5", "PAGE", "Home   9"]
    found = preview(tmp_path / "a.txt", book("txt", [*listed, "THE QUAY", A, "THE FOG", B, "HOME", C]))
    assert found[:2] == (["THE QUAY", "THE FOG", "HOME"], f"the quay {a} the fog {b} home {c}")


def test_what_stands_between_the_list_and_the_repeated_title_is_read(tmp_path):
    opening = ["THE FERRY", "CONTENTS", "I. The Quay\nII. The Fog", "Row on\nrow home", "THE FERRY"]
    found = preview(tmp_path / "a.txt", book("txt", [*opening, "I. The Quay", A, "II. The Fog", B]))
    assert found.words == f"the ferry row on row home the ferry one the quay {a} two the fog {b}"


@pytest.mark.parametrize("line", ["She wrote as follows:—", "She wrote as follows:--", "Hull, May 17--"])
def test_a_line_that_runs_on_is_no_title(tmp_path, line):
    found = preview(tmp_path / "a.txt", book("txt", ["Chapter 1", line, A, "Chapter 2", B]))
    assert found.chapters == ["Chapter 1", "Chapter 2"]


@pytest.mark.parametrize("last", [5, 1])
def test_numbers_that_count_through_the_book_are_its_chapters(shown_html, last):
    numbered = [f"<h2>{number}</h2><p>{A}</p>" for number in (1, 2, 3, 4, last)]
    found = shown_html("".join(["<h1>Spring</h1>", *numbered[:4], "<h1>Autumn</h1>", numbered[4]]))
    assert found.chapters == (["Spring", *"1234", "Autumn", "5"] if last == 5 else ["Spring", "Autumn"])


def test_one_chapter_with_a_song_in_it_keeps_its_title(shown_html):
    chapters = [f"<h2>Chapter {number}</h2><h3>Up</h3><p>{A}</p>" for number in (1, 2, 3, 4)]
    found = shown_html(f"{chapters[0]}<h3>A Song</h3><p>{B}</p>{''.join(chapters[1:])}")
    assert found.chapters == [f"Chapter {number} Up" for number in (1, 2, 3, 4)]


@pytest.mark.parametrize(
    "heading",
    [
        '<h2>Up<span><a href="#toc">ToC</a></span></h2>',
        '<h2>Up</h2><p>[<a href="#toc">Contents</a>]</p>',
        '<h2>Up</h2><p><a href="#">Back to top</a></p>',
    ],
)
def test_links_back_to_the_contents_are_left_out(shown_html, heading):
    found = shown_html(f'{heading}<p>They went <a href="#hill">back to the top</a>.</p>')
    assert found == (["Up"], "up they went back to the top", ["Backlinks left out: 1"])


def test_other_lists_are_read(shown):
    found = shown(["## Contents", "Flour 200", "Sugar 100", "## Method", A])
    assert found.words == f"contents flour two hundred sugar one hundred method {a}"


def test_parts_whose_chapters_count_anew(shown):
    titles = ["# Part One", "## Chapter 1", "## Chapter 2", "# Part Two", "## Chapter 1", "## Chapter 2"]
    found = shown([each for title in titles for each in ([title, A] if "##" in title else [title])])
    assert (found.chapters, found.messages) == ([title.strip("# ") for title in titles], [])


@pytest.mark.parametrize("titles", [["CHAPTER I.", "CHAPTER II."], ["The Quay", "The Fog"]])
@pytest.mark.parametrize(
    "page",
    [["# THE", "# FERRY"], ["# The Ferry", "## by Anon"], ["# THE", "# FERRY", "For my dear mother."]],
)
def test_a_title_page_is_read_but_is_no_chapter(tmp_path, page, titles):
    paragraphs = [*page, f"## {titles[0]}", A, f"## {titles[1]}", B]
    for kind in KINDS[1:]:
        found = preview(tmp_path / f"a.{kind}", book(kind, paragraphs))
        assert found.chapters == titles
        assert found.words.startswith("the ferry")


@pytest.mark.parametrize(("number", "title"), [("##", "##"), ("##", "###"), ("###", "##")])
def test_a_number_and_a_title_in_two_headings(shown, number, title):
    found = shown([f"{number} I", f"{title} The Quay", A, f"{number} II", f"{title} The Fog", B])
    assert found.chapters == ["I The Quay", "II The Fog"]
    assert found.words == f"one the quay {a} two the fog {b}"


@pytest.mark.parametrize("titles", [["Up", "Down"], ["Up", "Down", "Left", "Right"]])
def test_headings_with_nothing_under_them_stay_apart(shown_html, titles):
    assert shown_html("".join(f"<h1>{title}</h1>" for title in titles)).chapters == titles


def test_sections_are_no_titles(shown_html):
    chapter = f"<h1>Chapter {{}}</h1><h2>Up</h2><p>{A}</p><h2>Down</h2><p>{B}</p>"
    assert shown_html(chapter.format(1) + chapter.format(2)).chapters == ["Chapter 1", "Chapter 2"]


def test_a_table_of_contents_that_was_made_from_the_headings(tmp_path):
    titles = ["THE", "FERRY", "I", "The Quay", "II", "The Fog"]
    prose = {3: A, 5: B}
    body = "".join(f'<h2 id="h{n}">{title}</h2><p>{prose.get(n, "")}</p>' for n, title in enumerate(titles))
    data = epub_of([body], contents=[(f"0.xhtml#h{n}", title) for n, title in enumerate(titles)])
    assert preview(tmp_path / "a.epub", data).chapters == ["I The Quay", "II The Fog"]


@pytest.mark.parametrize(
    ("start", "end"),
    [
        ("*** START OF THE PROJECT GUTENBERG EBOOK X ***", "*** END OF THE PROJECT GUTENBERG EBOOK X ***"),
        ("***START OF THIS PROJECT GUTENBERG EBOOK A\nB***", "End of Project Gutenberg's X, by Anon"),
        ("*END*THE SMALL PRINT! FOR PUBLIC DOMAIN ETEXTS*END*", "End of the Project Gutenberg Etext of X"),
    ],
)
def test_gutenbergs_header_and_licence(shown, start, end):
    one = [
        "A notice.",
        start,
        "Produced by some volunteers",
        "## Chapter 1",
        A,
        end,
        "## Chapter 9",
        "Terms.",
    ]
    found = shown(one * 2)
    assert (found.chapters, found.words) == (["Chapter 1"] * 2, f"chapter one {a} chapter one {a}")
    assert found.messages[0].startswith("Words of Project Gutenberg's header and licence left out: ")


def test_gutenbergs_header_names_the_book(tmp_path):
    header = "Title: Die Fähre\nAuthor: Anon\nLanguage: German\n*** START OF THE PROJECT GUTENBERG EBOOK ***"
    found = read(tmp_path / "a.txt", f"{header}\nEs war einmal.")
    assert (found.title, found.author, found.language) == ("Die Fähre", "Anon", "de")


@pytest.mark.parametrize(
    ("paragraphs", "message"),
    [
        (["The ferry left [Pg 17] before dawn.", B], "Page numbers left out: 1"),
        (["The ferry left {pg\n17} before dawn.", B], "Page numbers left out: 1"),
        (["The ferry left[Seite 17] before dawn.", "Page 18", B], "Page numbers left out: 2"),
        (["The ferry left", "17", "before dawn.", "18", B], "Page numbers left out: 2"),
        ([A, "— 17 —", B, "— 18 —"], "Page numbers left out: 2"),
        ([A, "[Illustration]", B, "[Abbildung]"], "Pictures left out: 2"),
        ([A, f"[Illustration: {B}]"], "Pictures left out: 1"),
        (["The ferry[1] left before dawn.[23]", "By noon¹ the fog had lifted.²"], "Note marks left out: 4"),
    ],
)
def test_what_a_printed_page_leaves(shown, paragraphs, message):
    assert shown(paragraphs) == ([], f"{a} {b}", [message])


def test_page_numbers_in_a_scanned_paragraph(tmp_path):
    found = preview(tmp_path / "a.txt", f"The ferry left\n17\nbefore dawn.\n18\n{B}")
    assert found == ([], f"{a} {b}", ["Page numbers left out: 2"])


def test_line_numbers_of_verse(tmp_path):
    lines = [f"a line{f'     {n}' if n % 5 == 0 else ''}" for n in range(1, 12)]
    for kind in "txt", "md":
        found = preview(tmp_path / f"a.{kind}", "\n".join(lines))
        assert found == ([], " ".join(["a line"] * 11), ["Line numbers left out: 2"])
    assert preview(tmp_path / "a.txt", "pears   5\nplums   10").words == "pears five plums ten"


@pytest.mark.parametrize(
    "notes",
    [
        ["The ferry[1] left before dawn.", "[1] Of oak."],
        ["The ferry[A] left before dawn.", "FOOTNOTES:", "[Footnote A: Of", "oak.]"],
        ["The ferry left before dawn.¹", "¹ Of oak."],
        ["The ferry† left before dawn.", "† Of oak."],
        ["The ferry left① before dawn.", "①Of oak."],
        ["The ferry[^boat] left before dawn.", "[^boat]: Of oak."],
    ],
)
def test_footnotes_are_read_unless_skipped(shown, notes):
    assert shown([*notes, B]).words.replace("footnotes ", "") == f"{a} of oak {b}"
    assert shown([*notes, B], "--skip-footnotes").words == f"{a} {b}"


@pytest.mark.parametrize(
    ("mark", "note"),
    [
        (
            '<a epub:type="noteref" href="#n">1</a>',
            '<aside epub:type="footnote" id="n">Of oak. <a epub:type="backlink" href="#m">↩</a></aside>',
        ),
        ('<a id="m" href="#n">[1]</a>', '<p id="n"><a href="#m">[1]</a> Of oak.</p>'),
        ('<sup><a href="#n">a</a></sup>', '<div class="footnote">Of oak. <a href="#m">Back</a></div>'),
        ("<sup>1</sup>", "<p><sup>1</sup> Of oak.</p>"),
    ],
)
def test_footnotes_in_html(shown_html, mark, note):
    body = f"<p>{A}{mark}</p>{note}<p>{B}</p>"
    assert shown_html(body).words == f"{a} of oak {b}"
    assert shown_html(body, "--skip-footnotes").words == f"{a} {b}"


@pytest.mark.parametrize(
    ("inserted", "message"),
    [
        ('<span class="pagenum"><a id="p"></a>[Pg xii]</span>', "Page numbers left out: 1"),
        ('<span class="x-ebookmaker-pageno">17</span>', "Page numbers left out: 1"),
        ('<span class="line-number">15</span>', "Line numbers left out: 1"),
        ('<span style="color: red; DISPLAY : none">Proof copy</span>', "Words of hidden text left out: 2"),
        ('<span aria-hidden="true">Proof</span>', "Words of hidden text left out: 1"),
        ('<span class="a draft">Proof</span>', "Words of hidden text left out: 1"),
        ('<q class="a b">Proof</q><q class="a"></q>', "Words of hidden text left out: 1"),
        ('<img src="a.png" alt="A boat"/>', "Pictures left out: 1"),
    ],
)
def test_what_markup_sets_aside(shown_html, inserted, message):
    css = "<style>\n/* x */ .web .a.b, .no .web, span.draft { display: none }"
    css += "@media print { .web { display: none } }\n</style>\n"
    body = f'{css}<p class="page web">The ferry left {inserted}before dawn.</p>'
    assert shown_html(body) == ([], a, [message])


def test_a_rule_for_children_hides_no_grandchild(shown_html):
    css = "<style>\n.a>p { display: none }\n</style>\n"
    assert shown_html(f'{css}<div class="a"><div><p>{A}</p></div><br/><p>Proof.</p></div>').words == a


def test_an_epubs_style_sheet_hides_text(tmp_path):
    data = epub_of([f'<p>{A}</p><p class="x">Proof.</p>'], files={"book.css": ".x{visibility:hidden}"})
    assert preview(tmp_path / "a.epub", data).words == a


@pytest.mark.parametrize(
    "opening",
    [
        '<p><img class="dropcap" src="t.png" alt="T"/>he',
        '<div><img src="t.png" alt="T"/></div><p>HE',
        '<p><img src="t.png" alt="T"/>The',
        '<p><img class="dropcap" src="t.png" alt=""/>he',
        '<p><span class="dropcap">T</span>he',
        "<p>[Illustration: T]he",
    ],
)
def test_drop_capitals(shown_html, opening):
    assert shown_html(f"{opening} ferry left before dawn.</p>").words == a


@pytest.mark.parametrize(
    ("formula", "written"),
    [
        ("4<sup>2</sup>", "4²"),
        ("10<sup>-3</sup>", "10⁻³"),
        ("2<sup>n</sup>", "2^n"),
        ("5 m<sup>2</sup>", "5 m²"),
        ("1000<sup>2</sup>", "1000²"),
        ("1<sup>st</sup>", "1st"),
        ("3<sup>1</sup>/<sub>2</sub>", "3 1⁄2"),
        ("H<sub>2</sub>O", "H₂O"),
        ("<math><mn>2</mn><mfrac><mn>1</mn><mn>5</mn></mfrac></math>", "2 1⁄5"),
        ('<math alttext="4^{2}"><msup><mn>4</mn><mn>2</mn></msup></math>', "4²"),
        ('<math alttext="one fifth"><mfrac><mn>1</mn><mn>5</mn></mfrac></math>', "one fifth"),
        ("<math><msqrt><mi>x</mi><mo>-</mo><mn>1</mn></msqrt><annotation>no</annotation></math>", "√(x − 1)"),
        ("<m:math><m:mfrac><m:mi>a</m:mi><m:mn>2</m:mn></m:mfrac></m:math>", "a ÷ 2"),
    ],
)
def test_formulas_keep_their_values(tmp_path, formula, written):
    found = read(tmp_path / "a.html", f"<p>Take {formula} now.</p>")
    assert found.chapters[0].paragraphs == [f"Take {written} now."]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("ornament", ["* * *", "⁂", "-----", "#"])
def test_a_scene_break_is_a_longer_pause(tmp_path, kind, ornament):
    ornament = r"\#" if (kind, ornament) == ("md", "#") else ornament
    paragraphs = ["## Chapter 1", A, ornament, ornament, B, ornament, "## Chapter 2", C]
    found = read(tmp_path / f"a.{kind}", book(kind, paragraphs))
    assert found.chapters[1].paragraphs == ["# Chapter 1", A, SCENE_BREAK, B]


@pytest.mark.parametrize(
    "fields",
    [
        "---\ntitle: 'Ann''s: A Tale' # draft\nauthor:\n  - name: Ann\n  - name: Bo\nlang: de-AT\n---",
        '---\ntitle: >\n  Ann\'s:\n  A Tale\nauthors: [Ann, "Bo"]\nlanguage: de\n...',
        '+++\ntitle = "Ann\'s: A Tale"\nauthor = "Ann, Bo"\nlang = "de"\n+++',
    ],
)
def test_front_matter_names_the_book(tmp_path, fields):
    found = read(tmp_path / "a.md", f"{fields}\n{A}")
    assert (found.title, found.author, found.language) == ("Ann's: A Tale", "Ann, Bo", "de")
    assert found.chapters[0].paragraphs == [A]


@pytest.mark.parametrize(
    ("metadata", "marked"), [("", 'properties="cover-image"'), ('<meta name="cover" content="c"/>', "")]
)
def test_the_cover(tmp_path, metadata, marked):
    item = f'<item id="c" href="c.png" media-type="image/png" {marked}/>'
    data = epub_of([A], metadata=metadata, items=item, files={"c.png": b"picture"})
    assert read(tmp_path / "a.epub", data).cover == Cover(b"picture", "image/png")
    assert read(tmp_path / "a.epub", epub_of([A], metadata=metadata, items=item)).cover is None


def test_the_preview_is_in_the_books_language_unless_told(tmp_path):
    data = epub_of(["<p>3</p>"], metadata="<language>de</language>")
    assert preview(tmp_path / "a.epub", data).words == "drei"
    assert preview(tmp_path / "a.epub", data, "--language=en").words == "three"


def test_the_preview_of_subtitles_and_rows(tmp_path):
    assert (
        preview(tmp_path / "a.srt", "1\n00:00:01,000 --> 00:00:02,000\n<i>3 boats</i>\n").words
        == "three boats"
    )
    rows = preview(tmp_path / "a.csv", "id,text,language\nx,3,de\ny,3,\n")
    assert (rows.chapters, rows.words) == (["x", "y"], "drei three")


def test_shared_cases(tmp_path):
    if not (listed := ROOT.parent / "shared/cases/books/expected.json").exists():
        pytest.skip(f"{listed} is absent")
    for name, case in json.loads(listed.read_text()).items():
        found = preview(tmp_path / name, listed.with_name(name).read_bytes())
        assert found.chapters == case["chapters"], name
        assert all(any(each in found.words for each in said.split("|")) for said in case["says"]), found
        assert not any(unwanted in found.words for unwanted in case["never"]), found
