"""Qwen3-TTS through a real server, against `qwen-tts`. TRITONE_TEST_SIZE=full uses the published sizes."""

import asyncio
import contextlib
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from references.qwen3 import reference_model
from support import (
    DEVICE,
    GREEDY,
    SIZE,
    eventually,
    idle,
    infer,
    joined,
    metric,
    paused,
    relative_error,
    sentence,
    snr,
    stubs,
)
from support import qwen3_server as support
from support.qwen3_modes import (
    TEXT,
    VOICE,
    modes_of,
    plain_pass,
    plain_talker,
    reference_of,
    request_of,
    talker_inputs,
)
from tritone.engine.types import State
from tritone.families.qwen3.checkpoint import Checkpoint
from tritone.nn.rotary import rotated
from tritone_client import AsyncClient, Client, InvalidArgument, NotFound

FRAMES = 6 if SIZE == "small" else 12


def compare(server, folder, reference, mode, record_property):
    codes, audio = reference_of(reference, mode, FRAMES)
    greedy, checkpoint = GREEDY | {"max_tokens": FRAMES}, Checkpoint(str(folder))
    made = infer(server, "qwen3_talker", **talker_inputs(reference, checkpoint, mode), **greedy)
    assert np.array_equal(made["tokens"], codes)
    assert made["states"].tolist() == [State.CAPPED if len(codes) == FRAMES else State.STOPPED]

    request = request_of(mode) | greedy
    with Client(server.address.grpc_url, timeout=300) as client:
        whole = client.speak(model="qwen3", **request).samples
        chunks = list(client.stream(model="qwen3_stream", **request))
        control = client.speak(model="qwen3", **request | {"language": "fr"}).samples
    shared = min(len(control), len(audio))
    figures = snr(whole, audio), snr(joined(chunks), whole), snr(control[:shared], audio[:shared])
    record_property(f"{mode}: SNR of the whole, the stream and the control", np.round(figures, 1).tolist())
    assert figures[0] >= 50 and figures[1] >= 60 and figures[2] < 30


@pytest.fixture(scope="module")
def theirs(qwen3_folder):
    return reference_model(qwen3_folder, device=str(DEVICE))


@pytest.mark.parametrize("mode", modes_of("base"))
def test_each_way_of_cloning_equals_the_reference(qwen3_server, qwen3_folder, theirs, mode, record_property):
    compare(qwen3_server, qwen3_folder, theirs, mode, record_property)


def test_the_penalty_is_the_references(qwen3_server, qwen3_folder, theirs):
    """One far below 1 favours repetition, so it soon changes the codes."""
    inputs = talker_inputs(theirs, Checkpoint(str(qwen3_folder)), "vector") | GREEDY | {"max_tokens": FRAMES}
    expected, _ = reference_of(theirs, "vector", FRAMES, repetition_penalty=0.3)
    assert np.array_equal(
        infer(qwen3_server, "qwen3_talker", **inputs, repetition_penalty=0.3)["tokens"], expected
    )
    assert not np.array_equal(infer(qwen3_server, "qwen3_talker", **inputs)["tokens"], expected)


def plain_attention(talker, checkpoint, inputs, codes):
    """The mean of the named heads' weights on the text, and on one position either side."""
    given, weights, text = {}, [], inputs["text_tokens"].tolist()
    with contextlib.ExitStack() as hooks:
        for block in talker.model.layers:
            hooks.enter_context(block.attend.register_forward_pre_hook(given.__setitem__))
        tokens, _ = plain_pass(talker, checkpoint, inputs, codes)
    for layer, head in inputs["attention_heads"].tolist():
        attend = talker.model.layers[layer].attend
        with torch.inference_mode():
            query, key, _ = rotated(*given[attend], attend.heads, slice(len(tokens)), attend.qk_norm)
        scores = query[:, head] @ key[:, head * attend.heads.keys // attend.heads.queries].T
        mask = torch.full_like(scores, -torch.inf).triu(1)
        weights.append((scores * attend.heads.size**-0.5 + mask).softmax(-1)[-len(codes) :].cpu().numpy())
    [start] = (at for at in range(len(tokens)) if tokens[at : at + 3] == text[:3])
    return np.pad(np.mean(weights, 0), [(0, 0), (0, len(text))])[:, start - 1 : start + len(text) + 1]


def test_the_engine_gives_the_attention_that_a_plain_pass_finds(qwen3_server, qwen3_folder):
    """Neighbours with other prompts and heads share its passes. A long text is not all fed by the end."""
    checkpoint, talker = Checkpoint(str(qwen3_folder)), plain_talker(qwen3_folder)
    requests = [
        mixed_request(number, checkpoint.config.talker.width) | {"attention_heads": np.int32(heads)}
        for number, heads in [(0, support.HEADS), (1, support.HEADS), (4, [(1, 0)]), (24, [(1, 0)])]
    ]
    requests[-1]["non_streaming_mode"] = False
    for inputs, made in zip(requests, at_once(qwen3_server, requests), strict=True):
        expected = plain_attention(talker, checkpoint, inputs, made["tokens"])
        assert relative_error(made["attention"].reshape(-1, *made["attention_widths"]), expected) < 1e-3


def at_once(server, requests):
    """The talker's answers. It is held until they have all been sent, so that they meet in the engine."""
    with ThreadPoolExecutor(len(requests)) as threads:
        with paused(stubs(server, "qwen3_talker")):
            answers = [threads.submit(infer, server, "qwen3_talker", **each) for each in requests]
            time.sleep(0.01 * len(requests))
        return [each.result() for each in answers]


def mixed_request(number, width, frames=9):
    """32 of these prompts are too much for the KV cache."""
    random = np.random.default_rng(number)
    request = {
        "text_tokens": random.integers(0, 500, 3 + number, np.int32),
        "speaker_embedding": random.standard_normal(width, np.float32),
        "language": ("en", "auto", "zh")[number % 3],
        "non_streaming_mode": number % 4 == 0,
        "temperature": (0.9, 0, 1.3)[number % 3],
        "top_p": (1, 0.8)[number % 2],
        "repetition_penalty": (1.05, 0.7)[number % 2],
        "min_tokens": frames,
        "max_tokens": frames + number % 3,
        "seed": number,
        "priority": 0,  # so that it may fill the whole cache
    }
    codes = random.integers(0, 2048, (189 + 16 * (number % 3) + number % 2, 16), np.int32)
    return request | {"reference_codes": codes, "reference_text": sentence(number)} if number % 8 else request


def test_mixed_requests_give_what_they_give_alone_through_preemption(qwen3_server, qwen3_folder):
    width = Checkpoint(str(qwen3_folder)).config.talker.width
    # So long that each needs another block of 16 once the cache is full, in whatever order they come.
    requests = [mixed_request(number, width, frames=34) for number in range(32)]
    alone = [infer(qwen3_server, "qwen3_talker", **each)["tokens"].tolist() for each in requests]
    assert len({str(each[:8]) for each in alone}) == 32
    before = metric(qwen3_server, "engine_preemptions_total")
    assert [each["tokens"].tolist() for each in at_once(qwen3_server, requests)] == alone
    eventually(lambda: metric(qwen3_server, "engine_preemptions_total") > before)
    eventually(lambda: idle(qwen3_server), 30)


@pytest.mark.long
async def test_mixed_requests_sound_as_they_do_alone(qwen3_server):
    async def speak(client, number):
        mode = modes_of("base")[number % 5]
        request = request_of(mode) | {"text": sentence(number), "seed": number, "max_tokens": 3 + number % 4}
        if number % 2:
            return (await client.speak(model="qwen3", **request)).samples
        return joined([chunk async for chunk in client.stream(model="qwen3_stream", **request)])

    async with AsyncClient(qwen3_server.address.grpc_url, timeout=300) as client:
        alone = [await speak(client, number) for number in range(32)]
        together = await asyncio.gather(*(speak(client, number) for number in range(32)))
    assert min(snr(*pair) for pair in zip(together, alone, strict=True)) >= 60


@pytest.mark.long
@pytest.mark.parametrize(
    ("kind", "size"),
    [("custom_voice", "1b7"), ("voice_design", "1b7"), ("base", "0b6"), ("custom_voice", "0b6")],
)
def test_the_other_checkpoints_equal_the_reference(tmp_path, kind, size, record_property):
    folder = support.write(tmp_path / "model", kind, size)
    reference = reference_model(folder, device=str(DEVICE))
    with (
        support.serving_qwen3(folder, heads=[]) as server,
        Client(server.address.grpc_url, timeout=300) as client,
    ):
        for mode in modes_of(kind, size):
            compare(server, folder, reference, mode, record_property)
        for whole_text in (True, False):  # the search finds no head of random weights that follows the text
            assert (
                infer(server, "qwen3_talker", choose_heads=True, non_streaming_mode=whole_text)["heads"].size
                == 0
            )
        assert (
            client.speak(TEXT, model="qwen3", max_tokens=4, word_timestamps=True).word_alignment
            == "proportional"
        )
        if kind == "base":
            return
        with pytest.raises(InvalidArgument, match="reference_audio needs a Base checkpoint"):
            client.speak(TEXT, model="qwen3", reference_audio=VOICE)
        with pytest.raises(NotFound, match="not a preset of this checkpoint"):
            client.speak(TEXT, model="qwen3", voice="nobody")
        if kind == "custom_voice":

            def speak(text, **options):
                return client.speak(text, model="qwen3", max_tokens=4, **GREEDY, **options).samples

            assert snr(speak(TEXT), speak(TEXT, voice="ryan")) >= 60
            assert snr(speak(f'<voice name="Aiden">{TEXT}</voice>'), speak(TEXT, voice="aiden")) >= 60
            assert snr(speak(TEXT), speak(TEXT, voice="aiden")) < 30
