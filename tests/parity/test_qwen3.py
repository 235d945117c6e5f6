"""Qwen3-TTS through a real server, against `qwen-tts`. TRITONE_TEST_SIZE=full uses the published sizes."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from references.qwen3 import reference_model
from support import DEVICE, GREEDY, eventually, idle, infer, joined, metric, qwen3_server as support, sentence, snr
from support.qwen3_modes import TEXT, VOICE, modes_of, reference_of, request_of, talker_inputs
from tritone.engine.types import State
from tritone.families.qwen3.checkpoint import Checkpoint
from tritone_client import AsyncClient, Client, InvalidArgument, NotFound

FRAMES, SAMPLES_PER_FRAME = 10, 1920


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


def test_the_penalty_and_the_stop_are_the_references(qwen3_server, qwen3_folder, theirs):
    """A penalty below 1 favours repetition, so it soon changes the codes."""
    inputs, results = talker_inputs(theirs, Checkpoint(str(qwen3_folder)), "vector"), []
    for penalty in (1.05, 0.5):
        results.append(reference_of(theirs, "vector", 24, repetition_penalty=penalty)[0])
        made = infer(qwen3_server, "qwen3_talker", **inputs, **GREEDY, max_tokens=24, repetition_penalty=penalty)
        assert np.array_equal(made["tokens"], results[-1])
    assert not np.array_equal(*results)


def mixed_request(number, width):
    """Long references make the prompts of 32 of these too much for the KV cache."""
    random = np.random.default_rng(number)
    request = {
        "text_tokens": random.integers(0, 500, 3 + number, np.int32),
        "speaker_embedding": random.standard_normal(width, np.float32),
        "language": ("en", "auto", "zh")[number % 3],
        "non_streaming_mode": number % 4 == 0,
        "temperature": (0.9, 0, 1.3)[number % 3],
        "top_p": (1, 0.8)[number % 2],
        "repetition_penalty": (1.05, 0.7)[number % 2],
        "min_tokens": 18,
        "max_tokens": 18 + number % 7,
        "seed": number,
    }
    codes = random.integers(0, 2048, (190 + number, 16), np.int32)
    return request | {"reference_codes": codes, "reference_text": sentence(number)} if number % 8 else request


def test_mixed_requests_give_what_they_give_alone_through_preemption(qwen3_server, qwen3_folder):
    width = Checkpoint(str(qwen3_folder)).config.talker.width

    def frames(number):
        return infer(qwen3_server, "qwen3_talker", **mixed_request(number, width))["tokens"]

    alone, before = list(map(frames, range(32))), metric(qwen3_server, "engine_preemptions_total")
    with ThreadPoolExecutor(32) as threads:
        together = list(threads.map(frames, range(32)))
    assert [np.array_equal(*pair) for pair in zip(alone, together, strict=True)] == [True] * 32
    assert len({each[:18].tobytes() for each in alone}) == 32
    eventually(lambda: metric(qwen3_server, "engine_preemptions_total") > before, 5)
    eventually(lambda: idle(qwen3_server), 30)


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
    ("kind", "size"), [("custom_voice", "1b7"), ("voice_design", "1b7"), ("base", "0b6"), ("custom_voice", "0b6")]
)
def test_the_other_checkpoints_equal_the_reference(tmp_path, kind, size, record_property):
    folder = support.write(tmp_path / "model", kind, size)
    reference = reference_model(folder, device=str(DEVICE))
    with support.serving_qwen3(folder) as server, Client(server.address.grpc_url, timeout=300) as client:
        for mode in modes_of(kind, size):
            compare(server, folder, reference, mode, record_property)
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
