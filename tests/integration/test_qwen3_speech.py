"""Qwen3-TTS's entry models: long texts, text in pieces, the guard, cancellation and bad input."""

import threading

import numpy as np
import pytest
from tritonclient.utils import InferenceServerException

from support import GREEDY, eventually, idle, infer, joined, metric, snr
from support.qwen3_modes import TEXT, VOICE
from support.qwen3_server import HEADS
from support.words import edges, words_of
from tritone.engine.types import State
from tritone.serving.alignment import align
from tritone_client import FLUSH, Client, InvalidArgument, NotFound, TooLarge

RATE, SAMPLES_PER_FRAME = 24000, 1920
EXACTLY = {"min_tokens": 5, "max_tokens": 5, "seed": 1}
# The first code repeats, so the stop never comes.
RUNS_ON = {"repetition_penalty": 0.1, "temperature": 0.1, "seed": 1}


@pytest.fixture
def client(qwen3_server):
    with Client(qwen3_server.address.grpc_url, timeout=120) as client:
        yield client
    eventually(lambda: idle(qwen3_server) and not metric(qwen3_server, "vocoder_streams"), 30)


def test_segments_play_in_order_with_their_pauses_and_words(client):
    text = 'One two.<break time="0.5s"/>Three <sub alias="four">4</sub>.'
    whole = client.speak(text, model="qwen3", word_timestamps=True, **EXACTLY)
    assert [(each.text, round(each.start, 3), round(each.end, 3)) for each in whole.segments] == [
        ("One two.", 0, 0.4),
        ("Three 4.", 0.9, 1.3),
    ]
    assert [word.text for word in whole.words] == ["One", "two.", "Three", "4."]
    assert 0.9 <= whole.words[2].start <= whole.words[3].end <= 1.3
    assert snr(joined(client.stream(text, model="qwen3_stream", **EXACTLY)), whole.samples) >= 60


def test_words_follow_the_talkers_attention_and_a_stream_gives_the_same(qwen3_server, client):
    text = "1 2 3 4 5 6"  # each character is a token
    given = {"non_streaming_mode": True, "min_tokens": 14, "max_tokens": 14, "seed": 3}
    whole = client.speak(text, model="qwen3", word_timestamps=True, **given)
    assert whole.word_alignment == "attention" and [word.text for word in whole.words] == text.split()
    made = infer(qwen3_server, "qwen3_talker", text=text, attention_heads=np.int32(HEADS), **given)
    reached = np.searchsorted(align(made["attention"].reshape(14, 13)), range(13)) * SAMPLES_PER_FRAME / RATE
    assert edges(whole.words) == pytest.approx(reached[1:]) and edges(whole.words) != pytest.approx(
        reached[:-1]
    )
    chunks = list(client.stream(text, model="qwen3_stream", word_timestamps=True, **given))
    assert words_of(chunks) == whole.words
    assert snr(joined(chunks), whole.samples) >= 60


def test_what_the_model_is_told_follows_the_markup_and_the_pronunciations(client):
    def speak(text, **options):
        return client.speak(text, model="qwen3", non_streaming_mode=True, **EXACTLY, **options).samples

    plain = speak("Say sequel.")
    assert snr(speak("Say SQL.", pronunciations={"SQL": "sequel"}), plain) >= 60
    assert snr(speak("Say SQL."), plain) < 30
    german = speak('<lang xml:lang="de-AT">Say sequel.</lang>')
    assert snr(german, speak("Say sequel.", language="German")) >= 60 and snr(german, plain) < 30


@pytest.mark.long
def test_the_seed_decides_the_speech(client):
    def speak(**changes):
        return client.speak(TEXT, model="qwen3", **EXACTLY | changes).samples

    assert snr(speak(), speak()) >= 60 and snr(speak(seed=2), speak()) < 30
    assert snr(speak(**GREEDY, seed=2), speak(**GREEDY)) >= 60
    assert snr(speak(**GREEDY, audio_temperature=1), speak(**GREEDY)) < 30


def test_text_in_pieces_is_spoken_before_it_ends(client):
    heard, first = threading.Event(), "The ferry came in at dawn."

    def writer():
        yield from (first[:9], first[9:], " And ", "then ")
        assert heard.wait(60), "no audio came while the text was unfinished"
        yield "it left."

    chunks, options = [], {"reference_audio": VOICE, "reference_text": "So.", **EXACTLY}
    for chunk in client.stream(writer(), model="qwen3_live", **options):
        heard.set()
        chunks.append(chunk)
    assert [each.text for chunk in chunks for each in chunk.segments] == [first, "And then it left."]
    expected = client.speak(first, model="qwen3", **options).samples
    assert snr(joined(chunks)[: len(expected)], expected) >= 60


def test_a_flush_speaks_an_unfinished_clause(client):
    heard = threading.Event()

    def writer():
        yield from ("One moment", FLUSH)
        assert heard.wait(60), "no audio came after the flush"
        yield " please."

    texts = []
    for chunk in client.stream(writer(), model="qwen3_live", **EXACTLY):
        heard.set()
        texts += [each.text for each in chunk.segments]
    assert texts == ["One moment", "please."]


def test_a_listener_gets_several_chunks_and_is_counted(qwen3_server, client):
    before = metric(qwen3_server, "audio_seconds_total")
    chunks = list(client.stream(TEXT, model="qwen3_stream", **EXACTLY | {"min_tokens": 15, "max_tokens": 15}))
    assert len(chunks) > 1 and len(joined(chunks)) == 15 * SAMPLES_PER_FRAME
    assert len(chunks[0].samples) >= 2 * SAMPLES_PER_FRAME  # the first frame alone would be silence
    eventually(lambda: metric(qwen3_server, "audio_seconds_total") - before == pytest.approx(1.2), 5)


@pytest.mark.long
def test_speech_stops_by_itself_but_not_before_min_tokens(qwen3_server):
    given = {"text_tokens": [5] * 16, "text_lengths": [1] * 16, "seed": 1, "max_tokens": 16}
    free = infer(qwen3_server, "qwen3_talker", **given)
    stopped = free["states"] == State.STOPPED
    assert stopped.any() and 2 <= free["lengths"].min() <= free["lengths"][stopped].max() < 16
    assert len(free["tokens"]) == free["lengths"].sum() and free["tokens"].max() < 2048
    assert infer(qwen3_server, "qwen3_talker", **given, min_tokens=16)["lengths"].tolist() == [16] * 16


@pytest.mark.parametrize("retries", [0, pytest.param(2, marks=pytest.mark.long)])
def test_speech_that_runs_on_is_tried_again_and_then_cut_off(qwen3_server, retries):
    def counts():
        return np.array([metric(qwen3_server, f"engine_{name}_total") for name in ("run_ons", "retries")])

    before = counts()
    made = infer(qwen3_server, "qwen3_talker", text_tokens=[5], retry=bool(retries), **RUNS_ON)
    assert made["lengths"].tolist() == [75 + 12] and made["states"].tolist() == [State.CAPPED]
    eventually(lambda: (counts() - before).tolist() == [1 + retries, retries], 5)


def test_leaving_a_stream_stops_its_work(qwen3_server, client):
    before = metric(qwen3_server, "engine_tokens_total")
    stream = client.stream(TEXT, model="qwen3_stream", min_tokens=2000)
    assert len(next(stream).samples) % SAMPLES_PER_FRAME == 0
    eventually(lambda: metric(qwen3_server, "engine_running") == 1, 30)
    stream.close()
    eventually(lambda: idle(qwen3_server), 30)
    assert metric(qwen3_server, "engine_tokens_total") - before < 1000


@pytest.mark.parametrize(
    ("given", "error", "words"),
    [
        ({"text": " "}, InvalidArgument, "text is empty"),
        ({"language": "nl"}, InvalidArgument, "'nl' is not supported by Qwen3-TTS; use de, en"),
        ({"text": '<lang xml:lang="pl">Tak.</lang>'}, InvalidArgument, "'pl' is not supported"),
        ({"text": '<prosody rate="fast">Go.</prosody>'}, InvalidArgument, "takes no <prosody rate>"),
        ({"instruction": "Softly."}, InvalidArgument, "takes no instruction"),
        ({"voice": "nobody"}, NotFound, "nobody"),
        ({"reference_text": "So."}, InvalidArgument, "reference_text needs reference_audio"),
        ({"max_tokens": 2049}, InvalidArgument, "max_tokens must be from 1 to 2048"),
        ({"min_tokens": 3, "max_tokens": 2}, InvalidArgument, "above max_tokens"),
        ({"audio_top_p": 1.5}, InvalidArgument, "audio_top_p must be from 0 to 1"),
        ({"text": "\U00020000" * 399 + "a"}, TooLarge, "tokens; the limit is 1,024"),
        ({"text": "Hi.\n\n" * 9, "min_tokens": 2000}, TooLarge, "min_tokens ask for"),
    ],
)
def test_a_bad_request_is_told_why(qwen3_server, given, error, words):
    with Client(qwen3_server.address.grpc_url) as client, pytest.raises(error, match=words):
        client.speak(model="qwen3", **{"text": TEXT} | given)


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"text_tokens": [10**6]}, "text_tokens must hold ids from 0"),
        ({"speaker_embedding": np.zeros(3, np.float32)}, r"speaker_embedding has shape \[3\]"),
        ({"reference_codes": np.zeros((2, 16), np.int32)}, "must come together"),
        ({"reference_codes": np.zeros((2, 8), np.int32), "reference_text": "So."}, "frames of 16 codes"),
        ({"reference_codes": np.full((2, 16), 2048, np.int32), "reference_text": "So."}, "from 0 to 2047"),
        ({"text": "Hi."}, "either text or text_tokens"),
        ({"attention_heads": np.int32([[99, 0]])}, "attention_heads takes at most 8 rows"),
        ({"voice": "ryan"}, "not a preset of this checkpoint, which has none"),
    ],
)
def test_the_talker_checks_its_own_inputs(qwen3_server, given, words):
    with pytest.raises(InferenceServerException, match=words):
        infer(qwen3_server, "qwen3_talker", **{"text_tokens": [5]} | given)
