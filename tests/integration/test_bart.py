"""Summaries through `bart`, `bart_stream`, the clients and `tritone summarize`."""

import asyncio
import io
import json
import sys
import urllib.request

import pytest
import torch
from transformers import AutoTokenizer, BartForConditionalGeneration

from support import copy_of, eventually, idle, labelled, metric
from support.bart import POSITIONS, article
from tritone.cli import main
from tritone.families.bart.tokenizer import Tokenizer
from tritone_client import (
    AsyncClient,
    Busy,
    Client,
    InvalidArgument,
    Summary,
    TooLarge,
    TritoneError,
)

pytestmark = pytest.mark.usefixtures("bart_server")

TEXT = article(3)
BOOK = article(0, 100) * 60
LONGEST = {"min_length": POSITIONS, "max_length": POSITIONS}


@pytest.fixture(scope="module")
def expected(bart_folder):
    """What transformers makes of each part."""
    model = BartForConditionalGeneration.from_pretrained(bart_folder)
    theirs = AutoTokenizer.from_pretrained(bart_folder)
    ours = Tokenizer(bart_folder, POSITIONS, model.config.vocab_size)

    def summarize(text, **options):
        outputs = [model.generate(torch.tensor(ids)[None].long(), **options)[0] for ids in ours.sources(text)]
        return Summary(
            "\n\n".join(theirs.decode(ids, skip_special_tokens=True) for ids in outputs), len(outputs)
        )

    return summarize


@pytest.fixture
def summarize(bart_server, capsys):
    def run(*args):
        capsys.readouterr()
        return main(
            ["summarize", *map(str, args), "--url", bart_server.address.grpc_url]
        ), *capsys.readouterr()

    return run


def whole(pieces):
    pieces = list(pieces)
    [parts] = {piece.parts for piece in pieces}
    return Summary("".join(piece.text for piece in pieces), parts)


def post(server, route, **body):
    url = f"http://127.0.0.1:{server.address.http}/v2/models/{route}"
    with urllib.request.urlopen(url, json.dumps(body).encode()) as response:
        return response.read()


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"num_beams": 1, "max_length": 20, "no_repeat_ngram_size": 2, "repetition_penalty": 1.5},
        {"num_beams": 2, "min_length": 15, "length_penalty": 0.5, "early_stopping": False},
        {"min_new_tokens": 10, "max_new_tokens": 12, "forced_bos_token_id": 400, "forced_eos_token_id": 401},
    ],
)
def test_a_summary_follows_the_checkpoint_and_the_request(client, expected, options):
    assert client.summarize(TEXT, **options) == expected(TEXT, **options)


def test_a_stream_is_greedy_unless_told(client, expected):
    pieces = list(client.stream_summary(TEXT, **LONGEST))
    assert len(pieces) > 1
    assert whole(pieces) == expected(TEXT, num_beams=1, **LONGEST)
    assert whole(client.stream_summary(TEXT, num_beams=4)) == expected(TEXT) != expected(TEXT, num_beams=1)


def test_http(bart_server, expected):
    answer = json.loads(post(bart_server, "bart/generate", text=TEXT, max_length=12))
    assert Summary(answer["summary"], answer["parts"]) == expected(TEXT, max_length=12)
    lines = post(bart_server, "bart_stream/generate_stream", text=TEXT).split(b"\n\n")[:-1]
    pieces = [json.loads(line.removeprefix(b"data: "))["summary"] for line in lines]
    assert "".join(pieces) == expected(TEXT, num_beams=1).text


def test_more_parts_than_generate_at_once_come_in_order(client, expected):
    text, options = " ".join(article(n) for n in range(110)), {"num_beams": 1, "max_length": 12}
    summary = expected(text, **options)
    assert summary.parts > 32
    assert client.summarize(text, **options) == whole(client.stream_summary(text, **options)) == summary


def test_many_callers_get_their_own(bart_server, expected):
    async def run():
        async def streamed(text):
            return whole([piece async for piece in client.stream_summary(text)])

        async with AsyncClient(bart_server.address.grpc_url) as client:
            return await asyncio.gather(*map(client.summarize, texts), *map(streamed, texts))

    texts = [article(n) for n in range(6)]
    assert asyncio.run(run()) == [expected(text, num_beams=beams) for beams in (4, 1) for text in texts]


@pytest.mark.parametrize(
    ("text", "options", "kind", "cause"),
    [
        (" \n", {}, InvalidArgument, "text is empty"),
        ("a\ud800", {}, InvalidArgument, "text is not UTF-8"),
        pytest.param("a" * 1_000_001, {}, TooLarge, "limit is 1,000,000", id="too large"),
        (TEXT, {"num_beams": 17}, InvalidArgument, "num_beams must be from 1 to 16"),
        (TEXT, {"max_length": POSITIONS + 1}, InvalidArgument, "max_length must be"),
        (TEXT, {"length_penalty": float("nan")}, InvalidArgument, "length_penalty must be"),
    ],
)
def test_bad_input_is_named(client, text, options, kind, cause):
    with pytest.raises(kind, match=cause):
        client.summarize(text, **options)
    for stream in (client.stream_summary, client.brief):
        with pytest.raises(kind, match=cause):
            next(stream(text, **options))


def test_a_server_without_the_family_says_how_to_turn_it_on(bart_server):
    with Client(bart_server.address.grpc_url, prefix="absent_") as client:
        for call in (client.summarize, client.stream_summary, client.brief):
            with pytest.raises(TritoneError, match="--families xtts,bart"):
                next(call(TEXT))


@pytest.mark.parametrize("model", ["bart", "bart_stream", "briefing"])
def test_a_caller_who_leaves_frees_the_engines(bart_server, client, model):
    def read(name, model):
        return labelled(bart_server, name, model=model)

    eventually(lambda: idle(bart_server))
    cancelled, tokens = read("cancellations_total", model), read("engine_tokens_total", "bart_generator")
    call = client._stub.ModelStreamInfer(iter([client._find([model]).request({"text": BOOK, **LONGEST})]))
    eventually(lambda: read("engine_running", "bart_generator") and read("open_requests", model) == 1)
    call.cancel()
    eventually(lambda: read("cancellations_total", model) == cancelled + 1 and idle(bart_server))
    assert read("engine_tokens_total", "bart_generator") - tokens < 200 * POSITIONS  # of over 600 parts


def test_a_full_instance_is_busy(bart_server, client):
    with copy_of(bart_server, "bart_stream", "bart_narrow", parameters={"max_requests": 1}) as model:
        stream = client.stream_summary(BOOK, model=model, **LONGEST)
        next(stream)
        with pytest.raises(Busy):
            next(client.stream_summary(TEXT, model=model))
        stream.close()
        eventually(lambda: not metric(bart_server, "open_requests"))
        assert whole(client.stream_summary(TEXT, model=model)) == whole(client.stream_summary(TEXT))


def test_the_command_takes_a_text_and_settings(summarize, expected):
    summary = expected(TEXT, num_beams=2, max_length=15).text.strip()
    assert summarize(TEXT, "--num-beams=2", "--max-length=15") == (0, f"{summary}\n", "")


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.txt", f"News  \r\n\r\n{TEXT.replace(' ', chr(0xA0))}\r\n".encode("utf-16")),
        ("a.md", f"# News\n*{TEXT}*\n".encode()),
        ("a.html", f"<h1>News</h1><script>go()</script><p>{TEXT}".encode()),
        ("-", f"News\n\n{TEXT}\n".encode()),
    ],
    ids=["text", "Markdown", "HTML", "standard input"],
)
def test_the_command_reads_files(summarize, expected, tmp_path, monkeypatch, name, data):
    monkeypatch.chdir(tmp_path)
    if name == "-":
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
    else:
        (tmp_path / name).write_bytes(data)
    assert summarize("-f", name)[1].strip() == expected(f"News\n\n{TEXT}").text.strip()


def test_the_command_says_when_there_are_parts(summarize, expected):
    summary = expected(text := article(0, 20))
    status, out, err = summarize(text)
    assert (status, out.split()) == (0, summary.text.split())
    assert f"in {summary.parts} parts" in err


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        ([" "], "text is empty"),
        ([TEXT, "-o", "a.wav"], "--output needs --speak"),
        ([TEXT, "--speak"], "give -o OUT"),
        ([TEXT, "--speak", "-o", "a.txt"], "must end in"),
        ([TEXT, "--num-beams=0"], "num_beams must be"),
    ],
)
def test_a_failure_of_the_command_is_one_line(summarize, args, cause):
    status, out, err = summarize(*args)
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert cause in err
