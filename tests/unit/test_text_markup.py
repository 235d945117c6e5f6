"""SSML and language models' markup, in a whole text and in pieces."""

# ruff: noqa: E501

import asyncio
import contextlib
import re
import types

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tritone.cli.narration import parts, plain
from tritone.core import tensors
from tritone.core.errors import InvalidArgumentError, NotFoundError, NothingToSayError
from tritone.families.mimo import segments as mimo
from tritone.serving.segmenter import IncrementalSegmenter
from tritone.text import PARAGRAPH_PAUSE, markup
from tritone.text.languages import LIMITS
from tritone.text.segments import language_of, segments

SAID = r"""
    <speak><p><s>One</s><s>Two!</s></p><p>Three</p></speak> => one. two! three
    <?xml version="1.0"?><speak version="1.1" xml:lang="en-US">Hi<!-- a note. Or two. --> there</speak> => hi there
    The <sub alias="World Wide Web. Yes, > 1">WWW</sub> grew. => the world wide web. yes, greater than one grew.
    I <sub alias="love">❤</sub> H<sub>2</sub>O => i love h two o
    <say-as interpret-as="characters">IV-a7</say-as> => i v dash a seven
    <say-as interpret-as="digits">1984</say-as> => one nine eight four
    In <say-as interpret-as="cardinal">1984</say-as> => in one thousand, nine hundred and eighty-four
    The <say-as interpret-as='ordinal'>3</say-as> man => the third man
    <say-as interpret-as="telephone">555-0100</say-as> => five five five, zero one zero zero
    <say-as interpret-as="date" format="dmy">3/4/21</say-as> => april third, twenty twenty one
    <say-as interpret-as="date" format="yyyymmdd">20270309</say-as> => march ninth, twenty twenty seven
    <say-as interpret-as="date" format="dm">9.3.</say-as> => march ninth
    <say-as interpret-as="currency">$5</say-as> or <say-as interpret-as="digits">12 => five dollars or twelve
    Un<emphasis level="strong">real</emphasis>, <phoneme ph="təˈmɑːtəʊ">tomato</phoneme>. => unreal, tomato.
    <audio src="a.wav"><desc>A bell. Loud.</desc>Ding</audio> => ding
    <volume ratio="0.8"/>Thanks <amazon:effect name="whispered">a lot</amazon:effect>. => thanks a lot.
    <answer>Yes.</answer> Funny <laugh> indeed.<|im_end|> => yes. funny indeed.
    <tr><td>left</td><td>right</td></tr> => left right
    <think>Keep it short. Is a < b? Use <b>.</think>Good morning. => good morning.
    Well <THINKING>hm. No.</THINKING>yes. <think>And then, cut off. Here => well yes.
    Use the <script> tag. It works. => use the script tag. it works.
    The <think> tag hides text, and the <p> element does not. => the think tag hides text, and the p element does not.
    Press <Enter>. A List<String> is <your name> here. => press enter. a list string is your name here.
    If a < b and c > d, or a<b and c>d. => if a less than b and c greater than d, or a b and c d.
    Type `<think>a. b[1]</think>` or &lt;think&gt;. => type think a. b(one) /think or think.
    Write \<voice> and <![CDATA[<lang> here. ]]> too => write voice and lang here. too
    We get $n = 5$, and \(a-b\), so $$\frac{1}{2} \times \alpha$$. => we get n equals five, and a minus b, so one half times alpha.
    So $x < 3$ and $y > 4$. => so x less than three and y greater than four.
    It is $5 and $6, or $7 or 8$. => it is five dollars and six dollars, or seven dollars or eight dollars.
    Bees dance [1]. They hum [2][3], sting[4, 5] and fly.[6] Yes【4:0†source】. => bees dance. they hum, sting and fly. yes.
    Bees [cite: 3] hum [[1]](https://a.org/b) too [citation needed]. => bees hum too.
    Bees hum [Source 1] [2†notes] and fly [^a]. Yes :contentReference[oaicite:0]{index=0}. => bees hum and fly. yes.
    Bees hum.¹² They sting⁴, fly,<sup>3</sup> and fill 10<sup>6</sup> m². => bees hum. they sting, fly, and fill ten to the power of six square meters.
    [INST] Hi. [/INST][THINK]Hm, well. So.[/THINK]Hello. => hi. hello.
    <|channel|>analysis<|message|>Hm. So.<|end|><|start|>assistant<|channel|>final<|message|>Hello. => hello.
    <function_calls><invoke name="a">B. C.</invoke></function_calls>One moment. => one moment.
    Hello <smile> there. <excited> we won <gasps>! <details open>Yes</details> => hello there. we won! yes
    Replace <name> now. <age> is optional. Models emit <think> first. => replace name now. age is optional. models emit think first.
    So $ a = 1, b = 2 $ and $ n $ give \boxed{42}. => so a equals one, b equals two and n give forty-two.
    \begin{equation}3x + 2g = -y/z. \end{equation} => three x plus two times g equals minus y divided by z.
    <say-as interpret-as="ordinal">XLII</say-as> of <say-as interpret-as="fraction">1+1/2</say-as> => forty-second of one and a half
    <voice language="de-DE">3</voice> <lang lang="fr">3</lang> => drei trois
    Press [1] if x[2] is in [1, 5]. => press (one) if x(two) is in (one, five).
"""
CASES = [tuple(line.strip().split(" => ")) for line in SAID.strip().splitlines()]
SCRIPT = """<speak>
  <voice name="Ana">
    <p>
      <s>Hello there, my dear old friend</s>
      <mark name="here"/>
      <s>It is <prosody rate="slow">very, very late</prosody>, you know.</s>
    </p>
  </voice>
  <voice name='B &amp; B'><prosody rate="+20%" pitch="low">Yes. It <prosody rate="50%">is.</prosody></prosody>
    <break time="1s"/><lang xml:lang="de-DE">Es sind 3. Oder 4 Tage.</lang> So 5.
  </voice>
  Bye.
</speak>"""
CODE = 'Run:\n```xml\n<think>Go. <break time="9s"/> $a$ [1].\n\nNow.\n```\nDone <b>now</b> [1].'


def said(text, language="en"):
    return " ".join(segment.reading.lower() for segment in segments(text, language_of(text, language)))


def in_pieces(text, size):
    async def split(inputs):
        return segments(tensors.string(inputs, "text"), "en")

    async def feed():
        segmenter = IncrementalSegmenter(types.SimpleNamespace(inputs={}, languages=(), split=split))
        pieces = [text[at : at + size] for at in range(0, len(text), size)]
        found = [await segmenter.feed(piece, False) for piece in pieces]
        return found, await segmenter.feed("", True)

    early, last = asyncio.run(feed())
    return [segment for found in early for segment in found], last


def heard(found):
    """Each word with its voice and rate, and the pauses between them."""
    events = []
    for segment in found:
        words = [(word, segment.voice, segment.rate) for word in re.findall(r"\w+", segment.reading)]
        events += filter(None, [segment.pause_before, *words, segment.pause])
    return events


@pytest.mark.parametrize(("text", "expected"), CASES)
def test_what_is_said(text, expected):
    assert said(text) == expected


@pytest.mark.parametrize("text", [*(text for text, _ in CASES), SCRIPT, CODE])
@pytest.mark.parametrize("size", [1, 7, 40])
def test_pieces_are_spoken_as_the_whole_is(text, size):
    early, last = in_pieces(text, size)
    assert heard(early + last) == heard(segments(text, "en"))


def test_voices_rates_languages_and_pauses():
    found = [(each.written, each.voice, each.rate, each.pause) for each in segments(SCRIPT, "en")]
    assert found == [
        ("Hello there, my dear old friend It is", "Ana", 1, 0),
        ("very, very late,", "Ana", 0.75, 0),
        ("you know.", "Ana", 1, PARAGRAPH_PAUSE),
        ("Yes. It", "B & B", 1.2, 0),
        ("is.", "B & B", 0.6, 1),
        ("Es sind 3. Oder 4 Tage.", "B & B", 1, 0),
        ("So 5.", "B & B", 1, 0),
        ("Bye.", "", 1, 0),
    ]
    assert "vier tage. so five." in said(SCRIPT)


def test_reasoning_that_the_prompt_opened_is_not_spoken():
    assert said("They want a greeting.\n</think>\n\nHello.") == "hello."
    assert said("End it so:\n```\n</think>\n```").startswith("end it so:")
    assert said("Hello </think> there.") == "hello there."


def test_a_fenced_block_stays_text():
    assert re.findall(r"\w+", said(CODE))[:4] == ["run", "think", "go", "break"]
    assert said(CODE).endswith("(one). now. done now.")


@pytest.mark.parametrize(
    "text",
    [
        '<voice name="a">Hello.</voice>',
        "<s>Hello</s>",
        "<think>Hm.</think>Hello.[1] ",
        "It is $5 now. ",
        "$HOME. ",
    ],
)
def test_markup_does_not_hold_a_sentence_back(text):
    early, last = in_pieces(text, 1)
    assert (len(early), last) == (1, [])


def test_long_pieces_are_spoken_as_the_whole_is():
    text = SCRIPT * 30
    early, last = in_pieces(text, 9000)
    assert heard(early + last) == heard(segments(text, "en"))


def test_long_reasoning_in_pieces_is_not_spoken():
    early, last = in_pieces(f"<think>{'Let me see, is `a <b or $x' * 300}</think>Yes.", 9)
    assert [segment.written for segment in early + last] == ["Yes."]
    with pytest.raises(NothingToSayError):
        in_pieces("<think>Hm. Well. ", 3)


def test_a_span_keeps_its_written_words_and_goes_before_a_pronunciation():
    (segment,) = segments('<sub alias="sequel">SQL</sub> or SQL', "en", {"SQL": "squirrel"})
    assert segment[:2] == ("sequel or squirrel", "SQL or SQL")


@pytest.mark.parametrize("code", LIMITS)
def test_say_as_leaves_no_digit_in_any_language(code):
    kinds = {"characters": "a1", "digits": "12", "cardinal": "1984", "ordinal": "21", "telephone": "+1 555"}
    texts = [f'<say-as interpret-as="{kind}">{text}</say-as>' for kind, text in kinds.items()]
    dates = {"dmy": "9/3/27", "md": "2/29", "ym": "2027-03", "y": "1999", "m": "3", "d": "9"}
    texts += [f'<say-as interpret-as="date" format="{form}">{text}</say-as>' for form, text in dates.items()]
    readings = [said(text, code) for text in texts]
    assert len(set(readings)) >= len(texts) - 1 and not re.search("[0-9]", "".join(readings))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('<prosody rate="brisk">a</prosody>', "rate='brisk'> needs a rate"),
        ('<lang xml:lang="tlh">a</lang>', "language 'tlh'"),
        ('<voice name="a" Hello.', "<voice name=.* has no `>`"),
        ('<voice name="a">b' * 21, "close each <voice>"),
        ("".join(f'<voice name="{n}">a</voice>' for n in range(65)), "over 64 voices"),
        (f'<sub alias="{"a" * 1001}">b</sub>', "1,000 characters"),
    ],
    ids=range(6),
)
def test_bad_ssml_is_refused_by_name(text, message):
    with pytest.raises(InvalidArgumentError, match=message):
        segments(text, "en")


@settings(max_examples=60)
@given(st.lists(st.sampled_from([text for text, _ in CASES]), min_size=1))
def test_escaped_prose_loses_no_word(texts):
    prose = " ".join(texts)
    written = " ".join(segment.written for segment in segments(markup.escape(prose), "en"))
    assert letters(written) == letters(prose)


def test_a_document_s_code_is_no_formula():
    assert said(markup.escape("echo $a$ x[1]")).count("dollar") == 2


def letters(text):
    return "".join(filter(str.isalnum, re.sub("【.*?】|[¹²⁴]", "", text)))


def test_auto_ignores_what_is_hidden_or_has_its_own_language():
    english = "The user wants to know about the weather, and I should answer in their language."
    for text in (f"<think>{english}</think>", f'<lang xml:lang="en">{english}</lang>'):
        assert language_of(f"{text} Heute scheint die Sonne.", "auto") == "de"


def test_mimo_reads_spans_and_refuses_what_it_cannot_do():
    text = (
        '<speak><think>Hm.</think>The <sub alias="web">WWW</sub> has <lang xml:lang="zh">你好</lang>.</speak>'
    )
    assert [each[:2] for each in mimo.segments(text)] == [("The web has", "The WWW has"), ("你好.", "你好.")]
    with pytest.raises(NotFoundError, match="<voice name='Ana'>"):
        mimo.segments('<voice name="Ana">Hi</voice>')
    for tag, message in [('prosody rate="slow"', "<prosody rate>"), ('lang xml:lang="fr"', "xml:lang 'fr'")]:
        with pytest.raises(InvalidArgumentError, match=message):
            mimo.segments(f"<{tag}>Hi")


@pytest.mark.parametrize("gap", [" ", "\n\n"])
def test_a_narration_s_parts_keep_what_is_open_between_them(gap):
    sentence = f'It was <sub alias="a very long evening. Or rather a night, since everything stopped">late</sub>.{gap}'
    text = (
        f'<think>{f"Consider everything.{gap}" * 200}</think><voice name="Ana">{sentence * 60}</voice> Bye.'
    )
    found = []
    for part in (pieces := parts.split(plain.read(text))):
        with contextlib.suppress(NothingToSayError):
            found += segments(part.text, "en")
    words = [
        [event for event in heard(each) if event != PARAGRAPH_PAUSE] for each in (found, segments(text, "en"))
    ]
    assert len(pieces) > 4 and words[0] == words[1]
