"""What a request gets does not depend on what else the server is doing."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from support import GREEDY, joined, metric, metrics, recording, sentence, serving, snr
from tritone_client import AsyncClient, Client

STREAM_MODELS = ["xtts", "xtts_stream", "xtts_text", "xtts_conditioning", "xtts_gpt", "xtts_vocoder"]


def requests(sampling):
    voices = ["noise-1", "noise-2", recording(pitch=110), recording(pitch=220)]
    return [
        {
            "text": sentence(n),
            "voice": voices[n % 4],
            "min_tokens": 40,
            "max_tokens": 60 + 2 * n,
            **sampling(n),
        }
        for n in range(32)
    ]


GREEDY_REQUESTS = requests(lambda n: GREEDY | {"repetition_penalty": 2 + n % 4})
SAMPLED_REQUESTS = requests(lambda n: {"seed": n, "temperature": 0.5 + n / 32, "top_k": 5 * n})


@pytest.fixture(scope="module")
def alone(client):
    audio = [client.speak(**request).samples for request in GREEDY_REQUESTS + SAMPLED_REQUESTS]
    assert len({samples[:2000].tobytes() for samples in audio}) > 60
    return audio


def check_together(server, alone):
    def run(number, request):
        return joined(client.stream(**request)) if number % 2 else client.speak(**request).samples

    with Client(server.address.grpc_url, timeout=300) as client, ThreadPoolExecutor(32) as threads:
        together = [
            *threads.map(run, range(32), GREEDY_REQUESTS),
            *threads.map(run, range(32), SAMPLED_REQUESTS),
        ]
    assert [number for number, pair in enumerate(zip(together, alone, strict=True)) if snr(*pair) < 60] == []


def test_32_requests_at_once(server, alone):
    check_together(server, alone)


@pytest.mark.long
def test_32_requests_at_once_on_two_engines_with_preemption_and_chunked_prompts(
    model_folder, alone, record_property
):
    two = {"xtts_gpt": ("count: 1", "count: 2")}
    tight = {"num_gpu_blocks_override": 70, "max_num_batched_tokens": 100}
    with serving(model_folder, only=STREAM_MODELS, edits=two, vllm=tight) as server:
        check_together(server, alone)
        tokens = metrics(server, "tritone_engine_tokens_total")
        record_property("preemptions", preemptions := metric(server, "engine_preemptions_total"))
    assert len(tokens) == 2
    assert min(tokens) > 0
    assert preemptions > 0


@pytest.mark.parametrize("count", [200, pytest.param(2000, marks=pytest.mark.long)])
def test_streams_64_at_a_time(server, client, count):
    kinds = [
        {"text": sentence(n), "min_tokens": 10 + n % 23, "max_tokens": 10 + n % 23, **GREEDY}
        for n in range(50)
    ]
    expected = [client.speak(**kind).samples for kind in kinds]
    numbers, chunk_counts, wrong = iter(range(count)), [], []

    async def caller(client):
        for number in numbers:
            chunks = [chunk async for chunk in client.stream(**kinds[number % 50])]
            chunk_counts.append(len(chunks))
            if snr(joined(chunks), expected[number % 50]) < 60:
                wrong.append(number)

    async def run():
        async with AsyncClient(server.address.grpc_url, timeout=300) as client:
            await asyncio.gather(*(caller(client) for _ in range(64)))

    asyncio.run(run())
    assert (len(chunk_counts), wrong) == (count, [])
    assert np.mean(chunk_counts) > 1.2
