"""The built-in model through a real server: Whisper listens to it, and coqui-tts's modules repeat it."""

import io
import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import soundfile

from support import DATA, GREEDY, ROOT, infer, metric, relative_error, serving, snr
from support.narration import cues_of
from support.words import edges, words_of
from tritone.cli import main
from tritone.cli.bench.wer import Transcriber
from tritone.families.xtts.checkpoint import files
from tritone.families.xtts.checkpoint.choose import choose_model
from tritone_client import Client

VOICES = ["lj", "john"]
WHISPER = "openai/whisper-base"
TEXTS = [
    "The weather is warm, so we will eat outside.",
    "Dr. Smith paid $25 for 3 books.",
    "Where did you leave the yellow bicycle?",
    "Please close the window before you go to bed.",
]
FOLDER = files.locate("nano").config.parent


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("home")


@pytest.fixture(scope="module")
def nano(home):
    with serving("nano", lean=True, variables={"TRITONE_HOME": str(home)}) as server:
        yield server


@pytest.fixture(scope="module")
def speaker(nano):
    with Client(nano.address.grpc_url, timeout=300) as client:
        yield client


@pytest.fixture(scope="module")
def transcriber():
    return Transcriber(WHISPER)


def test_it_is_small_enough_to_ship():
    assert sum(path.stat().st_size for path in FOLDER.iterdir()) <= 25_000_000


def test_it_is_the_default_until_the_licence_is_accepted(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("TRITONE_HOME", str(tmp_path))
    monkeypatch.delenv("COQUI_TOS_AGREED", raising=False)
    assert choose_model(None) == str(FOLDER)
    [line] = capsys.readouterr().err.splitlines()
    assert "--model coqui/XTTS-v2" in line

    asked = []
    monkeypatch.setenv("COQUI_TOS_AGREED", "1")
    monkeypatch.setattr(files.hub, "fetch", lambda ref, *_: asked.append(ref) or FOLDER)
    choose_model(None)
    assert (asked, capsys.readouterr().err) == (["coqui/XTTS-v2"], "")


def test_whisper_hears_the_words_of_concurrent_streams(nano, tmp_path, capsys):
    (tmp_path / "texts").write_text("\n".join(TEXTS))
    flags = [f"--url={nano.address.grpc_url}", f"--whisper={WHISPER}", f"--json={tmp_path}/out.json"]
    flags += [f"--file={tmp_path}/texts", "--concurrency=4", *(f"--voice={voice}" for voice in VOICES)]
    assert main(["bench", "--wer", *flags]) == 0
    assert "word error rate" in capsys.readouterr().out
    assert json.loads((tmp_path / "out.json").read_bytes())["word_error_rate"] <= 0.1
    assert metric(nano, "engine_run_ons_total") == 0


def test_whisper_hears_every_segment_in_order(speaker, transcriber):
    audio = speaker.speak("\n\n".join(TEXTS), model="xtts_ensemble", repetition_penalty=5, seed=1)
    assert len(audio.segments) == len(TEXTS)
    heard = transcriber.transcribe([audio])
    assert transcriber.score([" ".join(TEXTS)], heard)["word_error_rate"] <= 0.1
    assert transcriber.score([" ".join(reversed(TEXTS))], heard)["word_error_rate"] > 0.5


def test_the_rate_counts_words_and_not_spellings(transcriber):
    figures = transcriber.score(
        ["Dr. Lee has twenty cats.", "It is red."], [" doctor lee has 20 cats", "It read."]
    )
    assert figures == {"word_error_rate": 2 / 8, "misheard": [["It is red.", "It read."]]}


def nearest(speaker, recording):
    """The built-in voice to which each part of the cloned voice is all but equal."""
    cloned, known = speaker.clone(recording), {name: speaker.clone(name) for name in VOICES}
    return [
        [name for name, voice in known.items() if snr(getattr(cloned, part), getattr(voice, part)) > 12]
        for part in ("gpt_cond_latent", "speaker_embedding")
    ]


@pytest.mark.parametrize("voice", VOICES)
def test_a_recording_of_a_voice_selects_it(speaker, voice):
    audio = speaker.speak(TEXTS[0], voice=voice, seed=0)
    soundfile.write(file := io.BytesIO(), audio.samples / 3, audio.sample_rate, format="MP3")
    assert nearest(speaker, file.getvalue()) == [[voice]] * 2


def test_a_real_recording_of_the_reader_selects_lj(speaker):
    if not (path := DATA / "ljspeech/LJ001-0001.wav").exists():
        pytest.skip(f"the recordings are not in {DATA}")
    assert nearest(speaker, path) == [["lj"]] * 2


def test_coqui_gives_the_same(nano, reference, record_property):
    case = json.loads((ROOT / "tests/support/oracle/cases.json").read_bytes())["nano"]
    expected = np.load(reference / "nano.npz")
    recordings = [(DATA / name).read_bytes() for name in case["recordings"]]
    voice = infer(nano, "xtts_conditioning", reference_audio=recordings)
    for name in ("gpt_cond_latent", "speaker_embedding"):
        assert relative_error(voice[name], expected[name]) < 1e-3
    prompt = {"text_tokens": expected["text_tokens"], "gpt_cond_latent": voice["gpt_cond_latent"]}
    assert infer(nano, "xtts_gpt", **prompt, **GREEDY)["tokens"].tolist() == expected["tokens"].tolist()
    audio = infer(nano, "xtts", text=case["text"], reference_audio=recordings, **GREEDY)["audio"]
    record_property("audio", decibels := snr(audio, expected["audio"]))
    assert decibels > 50


TIMED = {"word_timestamps": True, "seed": 1}
TOKEN_SECONDS = 1024 / 22050


def test_words_are_timed_by_heads_that_were_found_and_kept(speaker, home):
    """The starts are those of wav2vec2's forced alignment. The proportional estimate is further off."""
    text = "Oh, no, the thorough neighbours paid $777 today."
    audio = speaker.speak(text, temperature=0, **TIMED)
    assert [word.text for word in audio.words] == text.split()
    assert audio.word_alignment == "attention"
    starts = [0.1, 0.52, 1.0, 1.14, 1.46, 1.82, 2.16, 4.38]
    assert [word.start for word in audio.words] == pytest.approx(starts, abs=0.12)
    assert [json.loads(file.read_bytes()) for file in home.glob("alignment-heads/*")] == [[[3, 1]]]


def test_captions_take_the_times_of_their_words(nano, speaker, tmp_path):
    text = (
        "The thorough neighbours paid $777 for it, and then they all went home to bed without a word to us."
    )
    flags = [f"--url={nano.address.grpc_url}", f"-o{tmp_path}/a.wav", f"--captions={tmp_path}/a.srt"]
    assert main(["speak", text, "--seed=1", *flags]) == 0
    words, (first, second) = speaker.speak(text, **TIMED).words, cues_of(tmp_path / "a.srt")
    assert first[0] == "The thorough neighbours paid $777 for it,"
    expected = [words[0].start, words[6].end, words[7].start, words[-1].end]
    assert [*first[1:], *second[1:]] == pytest.approx(expected, abs=0.002)


@pytest.mark.parametrize("speed", [pytest.param(0.5, marks=pytest.mark.long), 2])
def test_word_times_follow_speed_and_pauses_and_a_stream_has_the_same(speaker, speed):
    text = f'<break time="1s"/>{TEXTS[1]} <break time="700ms"/> {TEXTS[2]}'
    usual, whole = (speaker.speak(text, speed=each, **TIMED) for each in (1, speed))
    assert [word.text for word in whole.words] == f"{TEXTS[1]} {TEXTS[2]}".split()
    for part, then, now in zip((slice(7), slice(7, None)), usual.segments, whole.segments, strict=True):
        expected = (edges(usual.words[part]) - then.start) / speed + now.start
        assert edges(whole.words[part]) == pytest.approx(expected, abs=0.015)
    chunks = list(speaker.stream(text, speed=speed, **TIMED))
    assert words_of(chunks) == whole.words
    assert sum(bool(chunk.words) for chunk in chunks) >= 2  # any more depends on the engine's pace
    assert snr(np.concatenate([chunk.samples for chunk in chunks]), whole.samples) > 60


def test_text_in_pieces_and_other_voices_at_once_get_their_own_words(speaker):
    def live(number):
        pieces = [f"{word} " for word in f"{TEXTS[number]} Thank you.".split()]
        chunks = list(speaker.stream(pieces, voice=VOICES[number % 2], **TIMED))
        assert {chunk.word_alignment for chunk in chunks if chunk.words} == {"attention"}
        assert [f"{word.text} " for word in words_of(chunks)] == pieces
        return edges(words_of(chunks))

    with ThreadPoolExecutor(3) as threads:
        together = list(threads.map(live, range(3)))
    assert together[1] == pytest.approx(live(1), abs=TOKEN_SECONDS)
