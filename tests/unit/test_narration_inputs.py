"""Subtitles, spoken at their times, and rows, spoken to a file each."""

import json
import threading
from pathlib import Path

import numpy as np
import pytest

from support.narration import RATE, command_fixture, decoded, sounds
from tritone.cli.narration import formats, names, script
from tritone_client import InvalidArgument, Unavailable

command = pytest.fixture(command_fixture)

SRT = "1\n00:00:01,000 --> 00:00:02,500\nGood\nmorning.\n\n2\n00:01:04,250 --> 00:01:06,000\n1984\n"
CUES = [(1, 2.5, "Good morning."), (64.25, 66, "1984")]
VTT = """WEBVTT - a film
Kind: captions

STYLE
::cue { color: red }

NOTE This is
not spoken.

greeting
00:01.000 --> 00:02.500 align:start line:0
<v.loud Ann>Good</v> <00:01.500><c.red>morning.</c>

NOTE nor this

01:04.250 --> 01:06.000
<ruby>1984<rt>a year</rt></ruby>
"""


def read(tmp_path, name, content, encoding="utf-8"):
    (tmp_path / name).write_bytes(content.encode(encoding))
    return script.read(None, tmp_path / name)


@pytest.mark.parametrize(
    ("name", "content", "encoding"),
    [
        ("a.srt", SRT, "utf-8"),
        ("a.SRT", SRT.replace("\n", "\r\n"), "utf-16"),
        ("a.srt", SRT.replace("\n", "\r\r\n"), "utf-8-sig"),
        ("a.srt", SRT.replace("\n\n", "\n").replace(",", "."), "utf-8"),
        ("a.srt", SRT.replace("1\n", "").replace("2\n", "").replace(" --> ", "-->"), "utf-8"),
        ("a.srt", SRT.replace("Good", '{\\an8}<font color="red"><i>- Good</i></font>'), "utf-8"),
        ("a.srt", "\n\n".join(reversed(SRT.split("\n\n"))) + "\n\n3\n0:2:0 --> 0:2:1\n♪\n", "utf-8"),
        ("a.vtt", VTT, "utf-8"),
        ("a.srt.txt", SRT, "utf-16"),
        ("a.txt", VTT, "utf-8-sig"),
    ],
)
def test_subtitles_as_people_save_them(tmp_path, name, content, encoding):
    assert [part.cue[:3] for part in read(tmp_path, name, content, encoding).parts] == CUES


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (SRT.replace("04,250 -->", "04,250 ->"), "line 7 is not like"),
        (SRT.replace("01:04", "01:74"), "line 7 is not like"),
        (SRT.replace("01:06", "01:03"), "line 7 ends before it starts"),
        (SRT.replace("00:01:06", "99:01:06"), "limit of 24 hours"),
        ("Just prose.", "line 1 has text before any cue"),
    ],
)
def test_bad_subtitles_are_refused_by_line(tmp_path, content, cause):
    with pytest.raises(InvalidArgument, match=cause):
        read(tmp_path, "a.srt", content)


def write_cues(*cues):
    Path("in.vtt").write_text("WEBVTT\n\n" + "".join(f"0:{a} --> 0:{b}\n{text}\n\n" for a, b, text in cues))


def test_speech_starts_at_each_cue_and_retiming_speaks_nothing(command):
    write_cues((1, 2, "One."), (4.25, 9, "Two."))
    assert command("-fin.vtt", "-oa.wav", "--captions=a.srt", "--keep") == ["One.", "Two."]
    samples, _ = decoded("a.wav")
    assert [start for start, _ in sounds(samples)] == [1, 4.25] and len(samples) == 9 * RATE
    assert "00:00:04,250 --> " in Path("a.srt").read_text()
    write_cues((0, 2, "One."), (3, 9, "Two."))
    assert command("-fin.vtt", "-oa.wav") == []
    assert [start for start, _ in sounds(decoded("a.wav")[0])] == [0, 3]


def caption_times():
    rows = [line for line in Path("a.srt").read_text().split("\n") if "-->" in line]
    return [float(time[-6:].replace(",", ".")) for row in rows for time in row.split(" --> ")]


def test_long_speech_is_hurried_and_then_makes_the_next_cue_late(command, monkeypatch):
    command.client.samples_per_character = 3 * RATE // 4  # each cue lasts 3 s
    write_cues((0, 2, "One."), (2.5, 3, "Two."), (3.5, 4, "Six."), (20, 21, "Ten."))
    command("-fin.vtt", "-oa.wav", "--captions=a.srt")
    assert caption_times() == pytest.approx([0, 2.45, 2.5, 4.5, 4.5, 7.5, 20, 23], abs=0.04)
    assert "to end before the next: 2" in command.err and "late: 1, by up to 1.0 s" in command.err
    monkeypatch.setattr(formats, "has_pyav", lambda: False)
    command("-fin.vtt", "-oa.wav", "--captions=a.srt")
    assert caption_times() == [0, 3, 3, 6, 6, 9, 20, 23]


CSV = 'id,text,speed\nhello,"Hello, ""Zoë"".",1.5\n007,"Two\nlines; here.",\n'
ROWS = [("hello", 'Hello, "Zoë".', {"speed": 1.5}), ("007", "Two\nlines; here.", {})]
OBJECTS = [
    {"id": name, "text": text, "speed": float("nan"), "voice": None} | options for name, text, options in ROWS
]


@pytest.mark.parametrize(
    ("name", "content", "encoding"),
    [
        ("a.csv", CSV, "utf-8"),
        ("a.csv", CSV.replace("\n", "\r\n"), "cp1252"),
        ("a.csv", CSV.replace("\n", "\r"), "utf-8-sig"),
        ("a.csv", 'sep=;\n ID ;Text;Speed\nhello;"Hello, ""Zoë"".";1,5\n007;"Two\nlines; here."', "utf-8"),
        ("a.tsv", 'id\ttext\tspeed\nhello\tHello, "Zoë".\t1.5\n007\t"Two\nlines; here."\t\n', "utf-16"),
        ("a.csv", f"Our prompts,,\n,,\n{CSV},,\n\nid,text,speed\n", "utf-8"),
        (
            "a.csv",
            ',text,id,speed,,\n0, "Hello, ""Zoë"".",hello.wav,1.5,,\n1,"Two\nlines; here.",007',
            "utf-8",
        ),
        ("a.jsonl", "\r\n\r\n".join(map(json.dumps, OBJECTS)), "utf-8-sig"),
        ("a.ndjson", json.dumps(OBJECTS, indent=2), "utf-8"),
    ],
)
def test_rows_as_spreadsheets_save_them(tmp_path, name, content, encoding):
    found = read(tmp_path, name, content, encoding)
    assert [(part.row.name, part.text, part.row.options) for part in found.parts] == ROWS
    assert found.document.left_out == []


def test_one_column_keeps_its_commas_and_rows_are_numbered(tmp_path):
    found = read(tmp_path, "a.csv", 'text\nYes, please.\n\n"No; thanks."\n')
    assert [(part.row.name, part.text) for part in found.parts] == [
        ("0001", "Yes, please."),
        ("0002", "No; thanks."),
    ]


def test_what_is_not_spoken_is_named(tmp_path):
    assert read(tmp_path, "a.csv", "id,text,voise\na,Hi.,x\nb,,\n").document.left_out == [
        "Columns left out: 'voise'",
        "Rows left out, which have no `text` to say: line 3",
    ]
    found = read(tmp_path, "a.csv", "text\nHi.\n[Illustration]\n")
    assert found.document.left_out == ["Line 3: Pictures left out: 1"]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "a,Hello.\n", "a column called `text`"),
        ("a.csv", "id,text\na,Hi.\nb,Yes, please.\n", "line 3 has more cells"),
        ("a.csv", 'id,text\na,"Hi.\nb,Bye.\n', "line 2 has a stray quotation mark"),
        ("a.csv", "id,text\nA/b,Hi.\na:B,Bye.\n", "lines 2 and 3 would both be"),
        ("a.csv", "text,Text\nHi.,Bye.\n", "names `text` twice"),
        ("a.csv", "text;seed\nHi.;1.000\n", "`seed` on line 2 must be a whole number"),
        ("a.jsonl", '{"text": "Hi."}\n{"text": Bye}', "line 2 is not JSON"),
        ("a.jsonl", '{"text": "Hi."}\n\n"Bye."', "line 3 is not an object"),
        ("a.jsonl", '{"text": ["Hi."]}', "`text` on line 1 must be a string"),
        ("a.jsonl", '{"a":' * 100_000, "nested too deeply"),
    ],
    ids=lambda value: value[:30],
)
def test_bad_rows_are_refused_by_line(tmp_path, name, content, cause):
    with pytest.raises(InvalidArgument, match=cause):
        read(tmp_path, name, content)


def test_no_id_leaves_the_folder(command, tmp_path):
    ids = [
        "../up",
        str(tmp_path / "abs"),
        "..",
        "a\\..\\b",
        ".parts",
        "C:x",
        "a\0\nb",
        "é" * 400,
        "\ud800",
        "nul",
    ]
    Path("a.jsonl").write_text("\n".join(json.dumps({"id": each, "text": "../../Hi."}) for each in ids))
    command("-fa.jsonl", "-oout")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.jsonl", "out"]
    written = list(Path("out").iterdir())
    assert len(written) == len(ids) and all(path.is_file() and path.name[0] != "." for path in written)
    assert (names.safe("../up"), names.safe("nul.x"), names.safe("Été 1.")) == ("_up", "_nul.x", "Été 1")


def test_each_row_sounds_as_it_would_alone(command):
    Path("sheet").mkdir()
    Path("sheet/me.wav").write_bytes(b"RIFF")
    Path("sheet/a.csv").write_text("id,text,voice,seed\na,One.,,\nb,Two.,ada,\nc,Three.,me.wav,9\n")
    command("-fsheet/a.csv", "-oout", "--seed=4", "--format=flac", "--captions=vtt")
    assert "of audio to 3 files in out" in command.err and "Two." in Path("out/b.vtt").read_text()
    alone = {"a": ["One."], "b": ["Two.", "--voice=ada"], "c": ["Three.", "--voice=sheet/me.wav", "--seed=9"]}
    for name, args in alone.items():
        command("--seed=4", "-oalone.wav", *args)
        assert np.array_equal(decoded(f"out/{name}.flac")[0], decoded("alone.wav")[0])
    command("-fsheet/a.csv", "-oall.wav")
    assert len(sounds(decoded("all.wav")[0])) == 3


def test_a_bad_row_leaves_the_others_and_is_all_that_the_next_run_speaks(command):
    Path("a.csv").write_text(
        "id,text,voice,speed\na,One.,nobody,\nb,Two.,,\nc,Three.,,99\nd,Four.,gone.wav,\n"
    )
    command("-fa.csv", "-oout", status=1)
    assert [path.name for path in Path("out").glob("*.wav")] == ["b.wav"]
    for cause in (
        "line 2 is not spoken: there is no voice",
        "line 4 is not spoken: speed",
        "no recording gone",
    ):
        assert cause in command.err
    Path("a.csv").write_text("id,text\na,One.\nb,Two.\nc,Three.\n")
    assert command("-fa.csv", "-oout") == ["One.", "Three."]
    assert sorted(path.name for path in Path("out").iterdir()) == ["a.wav", "b.wav", "c.wav"]


def test_rows_are_spoken_side_by_side_and_resume(command):
    together = threading.Barrier(2, timeout=30)

    def fail(text):
        if text in ("Row 5.", "Row 6."):
            together.wait()
            raise Unavailable("gone")

    Path("a.csv").write_text("text\n" + "".join(f"Row {number}.\n" for number in range(20)))
    command.client.before = fail
    first = command("-fa.csv", "-oout", status=1)
    command.client.before = lambda text: None
    assert len(first) >= 5 and len(command("-fa.csv", "-oout")) == 20 - len(first)
    assert len(list(Path("out").iterdir())) == 20
