"""Word times on their way to callers. No head of the random checkpoint follows the text, so they are
estimates here; test_nano.py has those from attention."""

import dataclasses
import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from websockets.sync.client import connect

from support import DEVICE, copy_of, infer, relative_error, serving
from support.gateway import FIXED, SPEECH
from support.words import edges
from tritone.cli import main
from tritone.families.xtts.alignment_heads import every_head
from tritone.families.xtts.model.latents import LatentExtractor
from tritone.families.xtts.prompts import Prompts
from tritone.families.xtts.spec import FAMILY
from tritone_client import InvalidArgument

TEXT = 'It is $12. <break time="500ms"/> <b>Voilà</b> 👍'
WORDS = ["It", "is", "$12.", "Voilà", "👍"]
TIMED = FIXED | {"word_timestamps": True}


@pytest.fixture(scope="module")
def expected(client):
    return client.speak(TEXT, **TIMED)


def test_an_estimate_says_that_it_is_one(expected):
    assert [word.text for word in expected.words] == WORDS and expected.word_alignment == "proportional"
    first, second = expected.segments
    assert edges(expected.words[:3]) == pytest.approx(np.array([0, 2, 3, 5, 6, 20]) / 21 * first.end)
    assert expected.words[3].start == second.start == pytest.approx(first.end + 0.5)


def test_nothing_comes_unasked(server, client):
    assert [name for name in infer(server, "xtts", text=TEXT, **FIXED) if "word" in name] == []
    assert client.speak(TEXT, model="xtts_ensemble", word_timestamps=False, **FIXED).words == []
    with pytest.raises(InvalidArgument, match="xtts_ensemble has no input 'word_timestamps'"):
        client.speak(TEXT, model="xtts_ensemble", **TIMED)


@pytest.mark.parametrize("model", ["xtts_stream", "xtts_live"])
def test_streams(client, expected, model):
    assert [
        word for chunk in client.stream(TEXT, model=model, **TIMED) for word in chunk.words
    ] == expected.words


def test_chinese_has_a_word_for_each_character(client):
    words = client.speak("你好，25个。", **TIMED).words  # the test checkpoint has no tag but English's
    assert [word.text for word in words] == ["你", "好，", "25", "个。"]


def test_mimo(mimo_server, client):
    audio = client.speak("Two words.", model="mimo", word_timestamps=True, seed=1, min_tokens=4, max_tokens=6)
    assert [word.text for word in audio.words] == ["Two", "words."] and audio.word_alignment == "proportional"
    assert 0 == audio.words[0].start < audio.words[1].start < audio.words[1].end <= audio.seconds


def test_server_sent_events(web, expected):
    body = {"input": TEXT, "response_format": "mp3", **TIMED}
    lines = web.post(SPEECH, json=body | {"stream_format": "sse"}).text.split("\n\n")[:-1]
    events = [json.loads(line.removeprefix("data: ")) for line in lines]
    timed = [event for event in events if event["type"] == "speech.audio.words"]
    assert [word for event in timed for word in event["words"]] == list(
        map(dataclasses.asdict, expected.words)
    )
    assert {event["alignment"] for event in timed} == {"proportional"}
    assert [event["type"] for event in events[-2:]] == ["speech.audio.delta", "speech.audio.done"]
    refused = web.post(SPEECH, json=body)
    assert refused.status_code == 400 and "stream_format sse" in refused.text


def test_the_websocket(gateway):
    with connect(gateway.socket_url, proxy=None) as websocket:
        websocket.send(json.dumps({"type": "session.config", **TIMED}))
        for kind in ("input.text", "input.done", "session.close"):
            websocket.send(json.dumps({"type": kind, "text": TEXT if kind == "input.text" else ""}))
        start, *timed, done, _ = [json.loads(message) for message in websocket if isinstance(message, str)]
    assert (start["type"], done["type"]) == ("audio.start", "audio.done")
    assert {(message["type"], message["alignment"]) for message in timed} == {("audio.words", "proportional")}
    assert [word["text"] for message in timed for word in message["words"]] == WORDS


def test_the_benchmark_says_how_words_were_timed(server, capsys):
    flags = ["--word-timestamps", "--seconds=1", "--warmup=0.1", "--max-tokens=4", "--voice="]
    assert main(["bench", f"--url={server.address.grpc_url}", *flags]) == 0
    assert "word alignment: proportional" in capsys.readouterr().out


def test_the_engine_gives_the_attention_that_a_plain_pass_finds(server, checkpoint):
    """Neighbours with other texts, lengths and heads share its passes."""
    voice = infer(server, "xtts_conditioning", voice="")["gpt_cond_latent"]
    extractor, every = LatentExtractor(checkpoint, DEVICE, torch.float32), every_head(checkpoint)

    def check(heads, lengths, count):
        job = {"text_tokens": np.arange(5, 5 + sum(lengths), dtype=np.int32), "gpt_cond_latent": voice}
        job["text_lengths"] = np.int32(lengths)
        settings = {"attention_heads": np.int32(heads), "min_tokens": count, "max_tokens": count}
        made = infer(server, "xtts_gpt", **job, **settings)
        spoken = zip(Prompts(checkpoint).read(job)[1], made["tokens"].reshape(-1, count), strict=True)
        chosen = [every.index(head) for head in heads]
        expected = [extractor.text_attention(voice, *each)[chosen].mean(0) for each in spoken]
        assert made["attention_widths"].tolist() == [length + 2 for length in lengths]
        assert relative_error(made["attention"], np.concatenate(expected, axis=None)) < 1e-3

    with ThreadPoolExecutor(3) as threads:
        list(threads.map(check, [[(1, 0)], [(0, 1), (1, 1)], [(1, 0)]], [[3, 30], [7], [20]], [37, 21, 50]))


@pytest.mark.parametrize("heads", [[(99, 0)], [(0, -1)], [(0, 0)] * 9])
def test_the_engine_refuses_heads_that_it_lacks(server, heads):
    voice = infer(server, "xtts_conditioning", voice="")["gpt_cond_latent"]
    with pytest.raises(Exception, match="attention_heads takes at most 8 rows, each a layer below"):
        infer(server, "xtts_gpt", text_tokens=[5], gpt_cond_latent=voice, attention_heads=np.int32(heads))


@pytest.mark.long
def test_the_stage_takes_named_heads(server):
    given = {
        "choose_heads": True,
        "gpt_cond_latent": infer(server, "xtts_conditioning", voice="")["gpt_cond_latent"],
    }
    assert infer(server, "xtts_latents", **given)["heads"].size == 0
    with copy_of(server, "xtts_latents", "named_xtts_latents", parameters={"alignment_heads": "1:0"}) as name:
        assert infer(server, name, **given)["heads"].tolist() == [[1, 0]]


@pytest.mark.long
def test_a_server_without_the_stage_estimates():
    with serving("nano", only=["xtts", *FAMILY.speech.stages], lean=True) as server:
        outputs = infer(server, "xtts", text="Good morning.", word_timestamps=True)
    assert outputs["word_text"].tolist() == [b"Good", b"morning."]
    assert outputs["word_alignment"].tolist() == [b"proportional"]
