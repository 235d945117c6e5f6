"""A fine-tune with a language of its own, in a repository whose xtts_text has no outputs for SSML."""

import json

import httpx
import pytest
from websockets.sync.client import connect

from support import ROOT, infer, joined, serving, snr
from support.fine_tune import with_tags
from support.gateway import SPEECH, gateway_to, pcm
from tritone_client import Client, InvalidArgument

pytestmark = pytest.mark.long

FIXED = {"min_tokens": 12, "max_tokens": 12, "seed": 1}
TEXT, READING = "Tôi có 3 con mèo và 21 con chó.", "tôi có ba con mèo và hai mươi mốt con chó."


@pytest.fixture(scope="module")
def tuned(tmp_path_factory):
    with_tags(folder := tmp_path_factory.mktemp("fine-tune") / "model", "[vi]")
    config = (ROOT / "model_repository/xtts_text/config.pbtxt").read_text()
    styles = config[config.index(",\n  # From SSML") : config.index("\n]\n\ninstance_group")]
    with (
        serving(folder, lean=True, edits={"xtts_text": (styles, "")}) as server,
        Client(server.address.grpc_url, timeout=120) as client,
    ):
        yield server, client


def test_every_entry_model_speaks_it(tuned):
    server, client = tuned
    assert (
        infer(server, "xtts_text", ["segments"], text=TEXT, language="auto")["segments"][0].decode()
        == READING
    )
    expected = client.speak(READING, language="vi", **FIXED).samples
    assert snr(client.speak(READING, language="en", **FIXED).samples, expected) < 30
    for options in (FIXED | {"language": "vi"}, FIXED | {"language": "auto"}):
        assert snr(client.speak(TEXT, **options).samples, expected) > 50
        assert snr(client.speak(TEXT, model="xtts_ensemble", **options).samples, expected) > 50
        assert snr(joined(client.stream(iter([TEXT[:9], TEXT[9:]]), **options)), expected) > 50
    assert snr(client.speak(f'<lang xml:lang="vi-VN">{TEXT}</lang>', **FIXED).samples, expected) > 50


def test_the_gateway_speaks_it_and_waits_for_no_more_text(tuned):
    server, client = tuned
    expected = client.speak(READING, language="vi", **FIXED).samples
    with gateway_to(server.address.grpc_url) as gateway:
        for language in ({}, {"language": "vi"}):
            body = {"input": TEXT, "response_format": "pcm", "stream": False} | FIXED | language
            answer = httpx.post(gateway.url + SPEECH, json=body, timeout=120, trust_env=False)
            assert snr(pcm(answer.raise_for_status().content), expected) > 40
        with connect(gateway.socket_url, proxy=None) as socket:
            socket.send(json.dumps({"type": "input.text", "text": "Sure, one moment. "}))
            assert json.loads(socket.recv(60))["type"] == "audio.start"


def test_the_repository_refuses_only_the_ssml_that_needs_its_missing_outputs(tuned):
    _, client = tuned
    options = FIXED | {"language": "vi"}
    loud = client.speak(f'<prosody volume="loud">{TEXT}</prosody>', **options)
    assert snr(loud.samples, client.speak(TEXT, **options).samples) > 50
    with pytest.raises(InvalidArgument, match=r"`rates` in xtts_text's config\.pbtxt"):
        client.speak(f'<prosody rate="slow">{TEXT}</prosody>', **options)
