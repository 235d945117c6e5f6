"""Text that arrives in pieces, and audio that leaves in turns."""

import asyncio
import contextlib
import itertools
import json
import queue
import re
import subprocess
import sys
import threading

import numpy as np
import pytest
import tritonclient.grpc as triton_grpc
from tritonclient.utils import np_to_triton_dtype

from support import ROOT, as_tensor, eventually, joined, metric, metrics, sentence, snr
from tritone_client import AsyncClient, InvalidArgument, NotFound, TooLarge, _live

SETTINGS = {"min_tokens": 12, "max_tokens": 12, "seed": 1}
OPENING = "When the ferry finally came in at dawn, "
TEXT = f"{OPENING}Dr. Hale paid $1,250.50 for it. Was that too much?"


def words(text):
    return re.findall(r"\s*\S+\s*", text)


def spoken(chunks):
    return [segment for chunk in chunks for segment in chunk.segments]


@pytest.fixture(autouse=True)
def nothing_is_left(server):
    yield
    names = ("live_streams", "engine_running", "engine_waiting", "engine_kv_cache_usage")
    eventually(lambda: not any(metric(server, name) for name in names), 30)


@contextlib.contextmanager
def raw_stream(server, number, model="xtts_live"):
    """NVIDIA's own client: a function that sends a request, and a queue of results and errors."""
    answers = queue.Queue()

    def send(text="", start=False, end=False, **inputs):
        arrays = {name: as_tensor(name, value) for name, value in {"text": text, **inputs}.items()}
        tensors = [
            triton_grpc.InferInput(name, array.shape, np_to_triton_dtype(array.dtype)).set_data_from_numpy(
                array
            )
            for name, array in arrays.items()
        ]
        client.async_stream_infer(model, tensors, sequence_id=number, sequence_start=start, sequence_end=end)

    with triton_grpc.InferenceServerClient(server.address.grpc_url) as client:
        client.start_stream(lambda result, error: answers.put(error or result))
        yield send, answers


def test_speech_starts_at_the_first_clause(client):
    heard = threading.Event()

    def writer():
        yield from words(OPENING + "Dr. Hale ")
        assert heard.wait(60), "no audio came while the text was unfinished"
        yield from words("paid $1,250.50 for it. Was that too much?")

    chunks = []
    for chunk in client.stream(writer(), **SETTINGS):
        heard.set()
        chunks.append(chunk)
    segments = spoken(chunks)
    assert " ".join(segment.text for segment in segments) == TEXT
    assert all(a.end == b.start for a, b in itertools.pairwise(segments))
    first = client.speak(OPENING, **SETTINGS)
    assert segments[0] == first.segments[0]
    assert snr(joined(chunks)[: len(first.samples)], first.samples) > 60


@pytest.mark.parametrize("cut", [words, list, lambda text: [text]], ids=["words", "letters", "whole"])
def test_pauses_do_not_depend_on_where_the_pieces_end(client, cut):
    text = (
        '<break time="0.3s"/>The first one is here.\n\nThe second is here. <break time="2s"/> '
        'The third is here.\n\n* * *\n\nThe fourth is here.<break time="0.1s"/>'
        '\n\nThe last. <break time="1s"/>'
    )

    def silences(chunks):
        edges = [0, *(at for segment in spoken(chunks) for at in (segment.start, segment.end))]
        return np.diff([*edges, sum(chunk.seconds for chunk in chunks)])[::2].round(3).tolist()

    chunks, whole = list(client.stream(cut(text), **SETTINGS)), client.speak(text, **SETTINGS)
    assert silences(chunks) == silences([whole])
    assert snr(joined(chunks), whole.samples) > 60


def test_many_streams_on_both_instances(server, client):
    texts = [words(f"{sentence(n)} {sentence(n + 50)} {sentence(n + 99)}") for n in range(16)]
    expected = [joined(client.stream(text, **SETTINGS)) for text in texts]

    async def run():
        started, all_started = asyncio.Semaphore(0), asyncio.Event()

        async def writer(text):
            for word in text:
                yield word
                await asyncio.sleep(0.001)
            await all_started.wait()

        async def listen(text):
            chunks = []
            async for chunk in aio.stream(writer(text), **SETTINGS):
                if not chunks:
                    started.release()
                chunks.append(chunk)
            return joined(chunks)

        async with AsyncClient(server.address.grpc_url, timeout=120) as aio:
            streams = asyncio.gather(*map(listen, texts))
            for _ in texts:
                await started.acquire()
            counts = metrics(server, "tritone_live_streams")
            all_started.set()
            return counts, await streams, joined([chunk async for chunk in aio.stream(texts[0], **SETTINGS)])

    counts, together, from_a_list = asyncio.run(run())
    assert (len(counts), sum(counts), min(counts) > 0) == (2, 16, True)
    assert min(map(snr, [*together, from_a_list], [*expected, expected[0]])) > 60


def test_nvidias_client_gets_all_the_audio_on_the_first_request(server, client):
    with raw_stream(server, 7) as (send, answers):
        send(start=True, **SETTINGS)
        for word in words(TEXT):
            send(word)
        send(end=True)
    audio = [result.as_numpy("audio") for result in answers.queue if result.get_output("audio")]
    assert snr(np.concatenate(audio), joined(client.stream(words(TEXT), **SETTINGS))) > 60


def test_a_long_text_comes_in_turns_with_the_same_audio(server, client):
    def requests():
        return sum(metrics(server, 'nv_inference_exec_count{model="xtts_live"'))

    text = " ".join(f'{"and so on " * 20}{number}.<break time="3s"/>' for number in range(50))
    before, settings = requests(), {"max_tokens": 2, "seed": 0}
    turns, plain = (list(client.stream(text, model=model, **settings)) for model in (None, "xtts_stream"))
    assert spoken(turns) == spoken(plain)
    assert snr(joined(turns), joined(plain)) > 60
    eventually(lambda: requests() - before == 5, 5)  # the start, three turns and the end


def test_a_reader_who_stops_stops_the_server(server, client):
    def tokens():
        return metric(server, "engine_tokens_total")

    before = tokens()
    with contextlib.closing(
        client.stream('Go.<break time="5s"/>' * 1000, min_tokens=1, max_tokens=1)
    ) as stream:
        next(stream)
        eventually(lambda: tokens() >= before + 128)
        client.speak("Another caller goes on.", min_tokens=300, max_tokens=300)
        eventually(lambda: tokens() >= before + 428)
        assert tokens() < before + 500


def test_closing_frees_the_server_and_the_writer(server, client):
    closed = threading.Event()

    def endless():
        try:
            yield from itertools.cycle(words(TEXT + " "))
        finally:
            closed.set()

    stream = client.stream(endless(), min_tokens=600, max_tokens=600)
    next(stream)
    assert metric(server, "live_streams") == 1
    stream.close()
    del stream
    assert closed.wait(30)


def test_a_caller_who_is_killed(server):
    script = f"""
import sys
from tritone_client import Client, _live
_live.secrets.randbits = lambda _: 10
pieces = (piece for source in (["Go on and on. " * 2000], sys.stdin) for piece in source)
list(Client({server.address.grpc_url!r}).stream(pieces, min_tokens=600, max_tokens=600))
"""
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE) as caller:
        eventually(lambda: metric(server, "engine_running") > 0)
        caller.kill()
    eventually(lambda: metric(server, "live_streams") == 0, 30)
    with raw_stream(server, 11) as (send, _):  # or the server would wait for this sequence when it stops
        send(end=True)


def test_cancelling_a_task_that_waits_for_text(server):
    async def run():
        async def stalled():
            yield "Well"
            await asyncio.Event().wait()

        async with AsyncClient(server.address.grpc_url) as aio:
            task = asyncio.ensure_future(anext(aio.stream(stalled())))
            await asyncio.to_thread(eventually, lambda: metric(server, "live_streams") == 1)
            task.cancel()
            await asyncio.wait([task])
            await asyncio.to_thread(eventually, lambda: metric(server, "live_streams") == 0, 30)
            return task.cancelled(), len(asyncio.all_tasks())

    assert asyncio.run(run()) == (True, 1)


def test_the_writers_own_error_reaches_the_caller(server, client):
    def failing():
        yield OPENING
        raise LookupError("the language model failed")

    async def run():
        async with AsyncClient(server.address.grpc_url) as aio:
            return [chunk async for chunk in aio.stream(failing())]

    for call in (lambda: list(client.stream(failing())), lambda: asyncio.run(run())):
        with pytest.raises(LookupError, match="the language model failed"):
            call()


@pytest.mark.parametrize(
    ("pieces", "options", "kind", "cause"),
    [
        ([], {}, InvalidArgument, "text is empty"),
        (["?! ", "... "], {}, InvalidArgument, "nothing to say"),
        (["Fine. ", "\ud83d"], {}, InvalidArgument, "not UTF-8"),
        (["Fine. ", "a" * 1_000_000], {}, TooLarge, "1,000,006 characters"),
        ([b"bytes"], {}, TypeError, "must be a str"),
        (itertools.repeat(""), {"voice": "nobody"}, NotFound, "does not exist"),
        (itertools.repeat(""), {"language": "tlh"}, InvalidArgument, "language 'tlh'"),
    ],
)
def test_errors(client, pieces, options, kind, cause):
    with pytest.raises(kind, match=cause):
        list(client.stream(pieces, **options, **SETTINGS))


@pytest.mark.parametrize(
    ("first", "second", "cause"),
    [
        ({}, {"speed": 2.0}, "only a sequence's first request can set speed"),
        ({}, {"listen": True}, "another request was getting the audio"),
        ({"text": "All.", "last": True, "listen": False}, {"text": "More."}, "after the last piece"),
        ({"text": "All.", "listen": False, "end": True}, None, "end the text with last"),
        ({"text": "All.", "listen": False}, None, "end the text with last"),
        ({}, {"start": True, "text": "Again."}, "the same id"),
    ],
)
def test_requests_out_of_order(server, first, second, cause):
    with raw_stream(server, 8) as (send, answers):
        send(start=True, **first)
        if second:
            send(**second)
        if "end" not in first:
            send(end=True)
    [error] = (answer for answer in answers.queue if isinstance(answer, Exception))
    assert cause in str(error)


def test_the_turn_that_is_open_at_the_sequences_end_gets_all_the_rest(server):
    with raw_stream(server, 10) as (send, answers):
        send(start=True, listen=False, max_tokens=1)
        send(listen=True)
        send('Go.<break time="25s"/>' * 4, end=True)
    results = [answer for answer in answers.queue if answer.as_numpy("audio") is not None]
    assert sum(len(result.as_numpy("audio")) for result in results) > 100 * 24_000
    assert all(result.as_numpy("more") is None for result in results)


def test_a_silent_caller_is_dropped_and_ours_is_not(server, client, monkeypatch):
    with triton_grpc.InferenceServerClient(server.address.grpc_url) as control:
        config = control.get_model_config("xtts_live", as_json=True)["config"]
        config["sequence_batching"]["max_sequence_idle_microseconds"] = 1_500_000
        config |= {"name": "impatient", "instance_group": [{"kind": "KIND_CPU", "count": 1}]}
        code = (ROOT / "model_repository/xtts_live/1/model.py").read_bytes()
        control.load_model("impatient", config=json.dumps(config), files={"file:1/model.py": code})
        monkeypatch.setattr(_live, "_KEEP_ALIVE_SECONDS", 0.1)

        def slow():
            yield "Wait"
            with raw_stream(server, 9, "impatient") as (send, answers):
                send("Never finished", start=True)
            assert "no request came for 1.5 s" in str(answers.get())
            yield " for it."

        chunks = list(client.stream(slow(), model="impatient", **SETTINGS))
        assert metric(server, "live_streams") == 0
        control.unload_model("impatient")
    assert [segment.text for segment in spoken(chunks)] == ["Wait for it."]
