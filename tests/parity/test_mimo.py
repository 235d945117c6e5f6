"""mimo and mimo_stream through a real server, against the reference's own pipeline."""

import json
import time
import urllib.request

import numpy as np
import pytest
from tritonclient.utils import InferenceServerException

from references.mimo import reference_audio
from support import GREEDY, copy_of, eventually, infer, labelled, metric, metrics, recording, snr
from support.mimo_tasks import HEARD, TASKS, TEXT, VOICE, Reference, as_tensors, call, freed, opened
from tritone.families.mimo import request as requests
from tritone.families.mimo.checkpoint import Checkpoint
from tritone.families.mimo.prompts import Prompts

TOKENS, GROUP = 16, 3840
STREAM_SNR = 15  # a stream only approaches one pass; a misplaced chunk would give 0 dB
EXACTLY = {"seed": 1, "min_tokens": 24, "max_tokens": 24}
BOOK = "One more line of the long book.\n\n" * 2000  # with enough characters for its min_tokens


@pytest.fixture(scope="module")
def theirs(mimo_folder, tmp_path_factory):
    return Reference(mimo_folder, tmp_path_factory.mktemp("recordings"))


@pytest.mark.parametrize("task", TASKS)
def test_each_task_equals_the_reference(mimo_server, theirs, task, record_property):
    inputs, their_call = TASKS[task]
    text, audio, cut_off = theirs.reply(their_call, TOKENS)
    whole = call(mimo_server, "mimo", **inputs, **GREEDY, max_tokens=TOKENS)
    stream = call(mimo_server, "mimo_stream", **inputs, **GREEDY, max_tokens=TOKENS)
    assert whole.truncated == stream.truncated == cut_off
    assert len(whole.audio) == len(stream.audio) == len(audio)
    if "task" in inputs:
        assert whole.text == stream.text == text
        assert text or task.startswith("converse")  # a dialogue's few tokens can all be audio
    if task.startswith(("speak", "converse")):
        record_property("snr", likeness := snr(whole.audio, audio))
        record_property("stream_snr", streamed := snr(stream.audio, audio))
        assert likeness > 50 and streamed > STREAM_SNR


def test_a_dialogue_streams_text_and_audio_together(mimo_server):
    inputs = {"task": "converse", "input_audio": HEARD, **EXACTLY}
    whole, stream = (
        call(mimo_server, "mimo", **inputs),
        call(mimo_server, "mimo_stream", **inputs, lookahead=0),
    )
    assert stream.text == whole.text and len(stream.audio) == len(whole.audio)
    assert sum(bool(each["reply_text"][0]) for each in stream.responses) > 1
    sizes = [len(each["audio"]) // GROUP for each in stream.responses if len(each["audio"])]
    assert sizes[:4] == [1, 2, 2, 2]


@pytest.mark.parametrize(("lookahead", "first"), [(1, 3), (4, 4), (5, 3)])
def test_the_first_chunk_waits_for_no_more_than_its_lookahead(mimo_server, lookahead, first):
    stream = call(mimo_server, "mimo_stream", text=TEXT, **EXACTLY, lookahead=lookahead)
    assert len(stream.responses[0]["audio"]) == first * GROUP // 4


def test_segments_play_in_order_in_the_voice_of_the_first(mimo_server, mimo_folder, theirs):
    """Each is generated again here, through the stages, from the prompt that it should have had."""
    llm, lines = Checkpoint(str(mimo_folder / "llm")), ["One.", "Two.", "Three.", "Four."]
    text = '<break time="0.5s"/>One.\n\nTwo.<break time="2s"/>Three.\n\nFour.<break time="1s"/>'
    inputs = {"text": text, "seed": 1, "min_tokens": 28, "max_tokens": 28, "think": False}
    whole, stream = (call(mimo_server, model, **inputs) for model in ("mimo", "mimo_stream"))
    times = np.rint(whole.joined("segment_times") * 24000).astype(int)
    for result in (whole, stream):
        assert [line.decode() for line in result.joined("segment_text")] == lines
        assert np.array_equal(result.joined("segment_times"), whole.joined("segment_times"))
        assert np.diff([0, *times.flat, len(result.audio)])[::2].tolist() == [
            12000,
            14400,
            48000,
            14400,
            24000,
        ]
    assert snr(stream.audio, whole.audio) > STREAM_SNR

    request, voice, voices = requests.read(as_tensors(inputs), llm.config, 1000), None, []
    for number, (line, (start, end)) in enumerate(zip(lines, times, strict=True)):
        prompt = Prompts(llm).speech(request, line, voice).rows
        made = infer(mimo_server, "mimo_llm", prompt=prompt, first_segment=number, **request.sampling)
        codes = made["tokens"][made["tokens"][:, 0] == llm.tokenizer.empty, 1:].reshape(-1, 8)
        assert snr(whole.audio[start:end], reference_audio(theirs.codec, codes)) > 50
        voices.append(0 if voice is None else len(voice))
        if voices[-1] < 3 * 25:
            voice = codes if voice is None else np.concatenate([voice, codes])
    assert voices[1] < voices[2] == voices[3], "these settings should show the voice grow and then settle"


def test_only_the_first_30_seconds_are_the_voice(mimo_server):
    def speak(*files):
        return call(mimo_server, "mimo", text=TEXT, reference_audio=list(files), **EXACTLY).audio

    expected = speak(recording(31, rate=4000))
    assert snr(speak(recording(45, rate=4000), HEARD), expected) > 60


def test_the_caller_can_tell_a_stop_from_a_cut(mimo_server, mimo_folder):
    assert not call(mimo_server, "mimo", task="converse", text="Hello.", seed=1).truncated
    assert call(mimo_server, "mimo", task="converse", text="Hello.", min_tokens=3, max_tokens=3).truncated
    positions = Checkpoint(str(mimo_folder / "llm")).config.positions
    assert call(mimo_server, "mimo", task="ask", text="1" * (positions - 40), min_tokens=100).truncated


@pytest.mark.parametrize(
    ("inputs", "bound"),
    [({"text": "12"}, 32 + 6 * 2), ({"task": "transcribe", "input_audio": recording(0.78)}, 32 + 3 * 5)],
)
def test_a_run_on_is_bounded(mimo_server, inputs, bound):
    """At this temperature a stop is as unlikely as any other token."""
    eventually(lambda: freed(mimo_server))
    time.sleep(0.5)  # until the count is reported
    before = metric(mimo_server, "engine_tokens_total")
    assert call(mimo_server, "mimo", **inputs, temperature=10, seed=1).truncated
    eventually(lambda: metric(mimo_server, "engine_tokens_total") == before + bound, 10)


def test_the_operator_sets_the_lookahead_and_the_open_requests(mimo_server):
    parameters = {"lookahead": 1, "max_requests": 1}
    with (
        copy_of(mimo_server, "mimo_stream", "mimo_single", parameters=parameters) as model,
        opened(mimo_server, model, text=BOOK, **EXACTLY) as responses,
    ):
        assert len(next(responses)["audio"]) == GROUP * 3 // 4
        with pytest.raises(InferenceServerException, match="unavailable: busy"):
            call(mimo_server, model, text=TEXT)


def test_a_recording_is_encoded_once(mimo_server):
    def calls():
        return sum(metrics(mimo_server, 'nv_inference_request_success{model="mimo_encoder"'))

    before, voice = calls(), recording(0.4, pitch=333)
    results = [
        call(mimo_server, "mimo", text=TEXT, reference_audio=voice, seed=1, max_tokens=8) for _ in "ab"
    ]
    assert snr(results[0].audio, results[1].audio) > 60
    assert calls() == before + 1


def test_http(mimo_server):
    def post(path, **request):
        url = f"http://127.0.0.1:{mimo_server.address.http}/v2/models/{path}"
        with urllib.request.urlopen(url, json.dumps(request | settings).encode()) as lines:
            return [json.loads(line.removeprefix(b"data: ")) for line in lines if line.strip()]

    settings = {"text": "Voilà, a test.", "seed": 1, "min_tokens": 20, "max_tokens": 20}
    [spoken] = post("mimo/generate", language="en", voice="", speed=1.0)
    assert snr(np.array(spoken["audio"]), call(mimo_server, "mimo", **settings).audio) > 60
    assert (spoken["sample_rate"], spoken["truncated"], len(spoken["checkpoint"])) == (24000, True, 16)
    [answer] = post("mimo/generate", task="ask")
    assert answer["reply_text"] == call(mimo_server, "mimo", task="ask", **settings).text
    events = post("mimo_stream/generate_stream", task="converse")
    expected = call(mimo_server, "mimo_stream", task="converse", **settings)
    assert "".join(event["reply_text"] for event in events) == expected.text
    assert snr(np.concatenate([event["audio"] for event in events]), expected.audio) > 60


BAD = [
    ({"text": " "}, "invalid argument: text is empty"),
    ({"text": "?!"}, "text has nothing to say"),
    ({"text": b"caf\xe9"}, "text is not UTF-8"),
    ({"text": "a" * 1_000_001}, "too large: text has 1,000,001 characters"),
    ({"task": "sing"}, "task 'sing' is unknown; use speak, transcribe, ask, converse"),
    ({"input_audio": HEARD}, "speak has no use for input_audio; set task to transcribe or ask or converse"),
    ({"task": "transcribe", "input_audio": HEARD}, "transcribe has no use for text"),
    ({"task": "transcribe", "text": ""}, "transcribe needs input_audio$"),
    ({"task": "converse", "text": ""}, "converse needs input_audio or text"),
    ({"task": "converse", "think": True}, "converse has no use for think"),
    ({"voice": "ana"}, "not found: voice 'ana' .* no named voices"),
    ({"speed": 1.5}, "speed must be 1"),
    ({"language": "fr"}, "language 'fr' is not supported"),
    ({"audio_top_p": 2}, "audio_top_p must be from 0 to 1"),
    ({"temperature": float("nan")}, "temperature must be from 0 to 10"),
    ({"min_tokens": 9}, "min_tokens is 9, above max_tokens"),
    ({"instruction": "a" * 2001}, "too large: instruction has 2,001 characters"),
    ({"reference_audio": [VOICE, b"junk"]}, r"invalid argument: reference_audio\[1\] is not audio"),
    ({"reference_audio": [VOICE] * 33}, "too large: reference_audio has 33 files"),
    ({"task": "ask", "input_audio": b"junk"}, "invalid argument: input_audio is not audio"),
    ({"task": "ask", "history_text": ["A"]}, "in pairs"),
    ({"task": "ask", "history_text": ["", "B"]}, "turn 0 of the history"),
    ({"task": "ask", "history_text": ["A", b"\xff"]}, r"history_text\[1\] is not UTF-8"),
    ({"task": "ask", "history_text": ["A", "B"] * 129}, "too large: the history has 258 turns"),
    ({"task": "ask", "history_text": ["A", "B"], "history_audio": [HEARD]}, "but history_audio has 1"),
    ({"task": "ask", "text": "1" * 600}, "too large: the prompt has 6.. positions; .* is 512 positions"),
    ({"task": "ask", "text": "1" * 100_000}, "too large: the prompt has 100,000 characters"),
    ({"task": "ask", "history_audio": [recording(8, rate=4000)] * 12}, "too large: the prompt has at least"),
]


@pytest.mark.parametrize("model", ["mimo", "mimo_stream"])
def test_bad_requests_name_their_cause(mimo_server, model):
    lookahead = [({"lookahead": 99}, "lookahead must be from 0 to")] * (model == "mimo_stream")
    for change, cause in BAD + lookahead:
        with pytest.raises(InferenceServerException, match=cause):
            call(mimo_server, model, **{"text": "Hello.", "max_tokens": 4} | change)
    assert len(call(mimo_server, model, text=TEXT, **EXACTLY).audio)


@pytest.mark.parametrize("model", ["mimo", "mimo_stream"])
def test_cancelling_frees_the_engine_and_the_vocoder(mimo_server, model):
    def count(name):
        return labelled(mimo_server, name, model=model)

    eventually(lambda: freed(mimo_server))
    cancelled, seconds = count("cancellations_total"), count("audio_seconds_total")
    with opened(mimo_server, model, text=BOOK, reference_audio=VOICE, think=False, min_tokens=40):
        eventually(lambda: metric(mimo_server, "engine_running") > 1)
        if model == "mimo_stream":
            eventually(
                lambda: metric(mimo_server, "vocoder_streams") and count("audio_seconds_total") > seconds
            )
    eventually(lambda: count("cancellations_total") == cancelled + 1 and freed(mimo_server), 8)
