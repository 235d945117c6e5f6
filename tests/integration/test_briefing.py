"""An article in, and its spoken summary out."""

import asyncio
import json
import os
import urllib.request

import pytest
import soundfile

from support import copy_of, eventually, idle, joined, labelled, recording, snr
from support.bart import POSITIONS, article
from tritone.cli import main
from tritone_client import AsyncClient, Client, InvalidArgument, NotFound, Unavailable

pytestmark = pytest.mark.usefixtures("bart_server")

TEXT = article(3)
SPEECH = {"seed": 1, "min_tokens": 6, "max_tokens": 6}


def heard(briefing):
    """The chunks and the whole summary."""
    chunks, pieces = zip(*briefing, strict=True)
    return chunks, "".join(piece.text for piece in pieces)


def words(text):
    return text.replace(".", " ").split()


def test_every_word_of_every_part_is_spoken(bart_server, client):
    def seconds():
        return labelled(bart_server, "audio_seconds_total", model="briefing")

    eventually(lambda: idle(bart_server))
    text, before = article(0, 20), seconds()
    chunks, summary = heard(client.brief(text, **SPEECH))
    assert summary == client.summarize(text, num_beams=1).text
    assert words(" ".join(segment.text for chunk in chunks for segment in chunk.segments)) == words(summary)
    eventually(lambda: seconds() - before == pytest.approx(sum(chunk.seconds for chunk in chunks)), 10)


def test_audio_starts_before_the_summary_ends(bart_server, client):
    briefing = client.brief(article(0, 100) * 60, min_length=POSITIONS, max_length=POSITIONS, **SPEECH)
    audio, piece = next(briefing)
    assert audio.samples.any()
    assert 0 <= piece.text.count("\n\n") < piece.parts / 2
    briefing.close()
    eventually(lambda: idle(bart_server))


def test_each_family_gets_its_own_settings(bart_server, client):
    async def run():
        async with AsyncClient(bart_server.address.grpc_url) as aio:
            briefing = aio.brief(TEXT, num_beams=4, summary_repetition_penalty=1.5, **speech)
            return heard([pair async for pair in briefing])

    speech = SPEECH | {"voice": recording(), "repetition_penalty": 0.2, "speed": 1.25}
    chunks, summary = asyncio.run(run())
    assert summary == client.summarize(TEXT, repetition_penalty=1.5).text != client.summarize(TEXT).text
    assert snr(joined(chunks), client.speak(summary, **speech).samples) > 60


def test_http(bart_server, client):
    url = f"http://127.0.0.1:{bart_server.address.http}/v2/models/briefing/generate_stream"
    with urllib.request.urlopen(url, json.dumps({"text": TEXT, **SPEECH}).encode()) as response:
        events = [json.loads(line.removeprefix(b"data: ")) for line in response if line.strip()]
    assert "".join(event["summary"] for event in events) == client.summarize(TEXT, num_beams=1).text
    assert any(events[0]["audio"])


@pytest.mark.parametrize(
    ("options", "kind", "cause"),
    [
        ({"voice": "nobody"}, NotFound, "'nobody' does not exist"),
        ({"language": "xx"}, InvalidArgument, "language"),
        ({"repetition_penalty": 0}, InvalidArgument, ": repetition_penalty must be"),
        ({"summary_repetition_penalty": 0}, InvalidArgument, ": summary_repetition_penalty must be"),
        ({"max_length": 3}, InvalidArgument, "the summary has nothing to say"),
    ],
)
def test_a_failure_in_either_family_stops_both(bart_server, client, options, kind, cause):
    with pytest.raises(kind, match=cause):
        next(client.brief(TEXT, **options))
    eventually(lambda: idle(bart_server))


def test_it_calls_both_families_under_its_own_prefix(bart_server):
    with (
        copy_of(bart_server, "briefing", "bart_xtts_briefing"),
        Client(bart_server.address.grpc_url, prefix="bart_xtts_") as client,
        pytest.raises(Unavailable, match=r"bart_xtts_(bart_generator|xtts_conditioning) did not answer"),
    ):
        next(client.brief(TEXT))


def test_the_command_prints_writes_and_plays(bart_server, client, tmp_path, monkeypatch, capsys):
    (player := tmp_path / "aplay").write_text("#!/bin/sh\ncat > played\n")
    player.chmod(0o755)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("TRITONE_PLAYER", "aplay")
    flags = ["--num-beams=2", "--max-length=12", "--seed=1", "--url", bart_server.address.grpc_url]
    assert main(["summarize", TEXT, "--speak", "-o", "out.wav", "--play", *flags]) == 0
    chunks, summary = heard(client.brief(TEXT, num_beams=2, max_length=12, seed=1))
    assert capsys.readouterr().out == f"{summary.strip()}\n"
    assert snr(soundfile.read("out.wav")[0], joined(chunks)) > 50
    assert (tmp_path / "played").read_bytes() == soundfile.read("out.wav", dtype="int16")[0].tobytes()
