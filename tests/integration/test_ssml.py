"""SSML through every entry model, the gateway and the command."""

import io
import threading

import numpy as np
import pytest
import soundfile

from support import infer, joined, snr
from tritone.cli import main
from tritone_client import InvalidArgument, NotFound

FIXED = {"min_tokens": 12, "max_tokens": 12, "temperature": 0}
TEXT = (
    '<speak><think>Be brief.</think>Who is there? <voice name="noise-2">The <sub alias="web">WWW</sub>. '
    '<prosody rate="50%">Let me in.</prosody></voice> <lang xml:lang="en-GB">At 3.</lang></speak>'
)


@pytest.fixture(scope="module")
def expected(client):
    """Each part from a request of its own."""
    parts = [
        client.speak("Who is there?", **FIXED),
        client.speak("The web.", voice="noise-2", **FIXED),
        client.speak("Let me in.", voice="noise-2", speed=0.5, **FIXED),
        client.speak("At 3.", **FIXED),
    ]
    assert snr(parts[1].samples, client.speak("The web.", **FIXED).samples) < 30
    return joined(parts)


def test_whole_streamed_and_in_pieces(client, expected):
    whole = client.speak(TEXT, **FIXED)
    assert [each.text for each in whole.segments] == ["Who is there?", "The WWW.", "Let me in.", "At 3."]
    assert snr(whole.samples, expected) > 60
    assert snr(joined(client.stream(TEXT, **FIXED)), expected) > 60
    pieces = [TEXT[at : at + 5] for at in range(0, len(TEXT), 5)]
    assert snr(joined(client.stream(pieces, **FIXED)), expected) > 60


def test_words_keep_their_written_form_across_voices_and_rates(client):
    audio = client.speak(TEXT, word_timestamps=True, **FIXED)
    assert " ".join(word.text for word in audio.words) == "Who is there? The WWW. Let me in. At 3."
    slow = audio.segments[2]
    assert all(slow.start <= word.start <= word.end <= slow.end + 1e-6 for word in audio.words[5:8])


def test_auto_speaks_a_short_sentence_before_more_text_comes(client):
    heard = threading.Event()

    def pieces():
        yield "Sure, one moment. "
        assert heard.wait(60)
        yield "One venti caramel macchiato."

    chunks = [heard.set() or chunk for chunk in client.stream(pieces(), language="auto", **FIXED)]
    parts = [client.speak(text, **FIXED) for text in ("Sure, one moment.", "One venti caramel macchiato.")]
    assert snr(joined(chunks), joined(parts)) > 60


def test_a_rate_multiplies_the_speed(client):
    both = client.speak('<prosody rate="80%">Hello.</prosody>', speed=1.5, **FIXED)
    assert snr(both.samples, client.speak("Hello.", speed=1.2, **FIXED).samples) > 60


def test_the_gateway(web, expected):
    body = {"input": TEXT, "language": "en", "response_format": "wav", "stream": False} | FIXED
    samples, _ = soundfile.read(io.BytesIO(web.post("/v1/audio/speech", json=body).content))
    assert np.abs(samples - expected).max() < 1e-3


def test_the_command(server, tmp_path):
    def speak(text, *flags):
        arguments = ["--url", server.address.grpc_url, "--seed", "1", "-o", str(tmp_path / "out.wav")]
        assert main(["speak", text, *arguments, *flags]) == 0
        return soundfile.read(tmp_path / "out.wav")[0]

    assert snr(speak('<voice name="noise-2">Hi.</voice>'), speak("Hi.", "--voice", "noise-2")) > 40


def test_an_unknown_voice_is_refused_by_name(client):
    with pytest.raises(NotFound, match="'Jenny'"):
        client.speak('Hello. <voice name="Jenny">Hello.</voice>', **FIXED)


def test_the_ensemble_refuses_voices_and_rates_and_honours_the_rest(server, client):
    for tag, message in [('voice name="noise-2"', "<voice>"), ('prosody rate="slow"', "<prosody rate>")]:
        with pytest.raises(InvalidArgument, match=message):
            client.speak(f"<{tag}>Hello.", model="xtts_ensemble", **FIXED)
    text = '<speak><sub alias="web">WWW</sub> <lang xml:lang="en-GB">At 3.</lang></speak>'
    bls, ensemble = (client.speak(text, model=model, **FIXED) for model in ("xtts", "xtts_ensemble"))
    assert snr(ensemble.samples, bls.samples) > 60
    assert infer(server, "xtts_text", ["voices", "rates"], text=TEXT)["rates"].tolist() == [1, 1, 0.5, 1]
