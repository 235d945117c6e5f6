import itertools

import numpy as np
import pytest

from support import GREEDY, infer, joined, recording, sentence, snr
from tritone.families.xtts.frames import SAMPLES_PER_FRAME

PARAGRAPH = " ".join(sentence(number) for number in range(18))


def one_pass(server, text, speed, **sampling):
    """The stages called by hand, each on whole segments."""
    tokens = infer(server, "xtts_text", text=text)
    voice = infer(server, "xtts_conditioning", voice="noise-1")
    prompt = {name: tokens[name] for name in ("text_tokens", "text_lengths")}
    made = infer(server, "xtts_gpt", **prompt, gpt_cond_latent=voice["gpt_cond_latent"], **sampling)
    given = {name: made[name] for name in ("latents", "lengths")}
    return infer(server, "xtts_vocoder", **given, speaker_embedding=voice["speaker_embedding"], speed=speed)[
        "audio"
    ]


@pytest.mark.parametrize("speed", [0.25, 0.5, 1.0, 1.1, 2.0, 4.0])
def test_a_stream_equals_one_pass(server, client, speed, record_property):
    sampling = {"min_tokens": 300, "max_tokens": 300, "seed": 3}
    chunks = list(client.stream("A stream of sound.", speed=speed, **sampling))
    assert len(chunks) > 1
    assert len(chunks[0].samples) >= 8 * SAMPLES_PER_FRAME
    record_property(
        "audio", decibels := snr(joined(chunks), one_pass(server, "A stream of sound.", speed, **sampling))
    )
    assert decibels > 60


def test_segments_play_in_order(server, client):
    assert len(infer(server, "xtts_text", text=PARAGRAPH)["segments"]) > 2
    expected = one_pass(server, PARAGRAPH, 1.0, seed=5, max_tokens=90)
    assert snr(joined(client.stream(PARAGRAPH, seed=5, max_tokens=90)), expected) > 60
    assert snr(client.speak(PARAGRAPH, seed=5, max_tokens=90).samples, expected) > 60


def test_more_segments_than_are_generated_at_once(server, client):
    text = " ".join(f"{sentence(number)[:-1]} {'and so on ' * 13}." for number in range(170))
    assert len(infer(server, "xtts_text", text=text)["segments"]) > 128
    expected = one_pass(server, text, 1.0, seed=5, max_tokens=3)
    assert snr(joined(client.stream(text, seed=5, max_tokens=3)), expected) > 60


@pytest.mark.parametrize(
    "voice", [{}, {"voice": "noise-2"}, {"reference_audio": recording()}], ids=["default", "named", "cloned"]
)
def test_the_ensemble_equals_bls(server, voice, record_property):
    request = {"text": PARAGRAPH, "max_tokens": 50, "speed": 1.2, **voice, **GREEDY}
    ensemble, bls = (infer(server, model, **request)["audio"] for model in ("xtts_ensemble", "xtts"))
    record_property("audio", decibels := snr(ensemble, bls))
    assert decibels > 60


@pytest.mark.parametrize(("tokens", "speed"), list(itertools.product([1, 2, 9], [0.25, 1.0, 4.0])))
def test_the_shortest_speech(client, tokens, speed):
    settings = {"min_tokens": tokens, "max_tokens": tokens, "speed": speed, "seed": 0}
    whole = client.speak("Oh.", **settings).samples
    assert len(whole) >= 4 * SAMPLES_PER_FRAME
    assert snr(joined(client.stream("Oh.", **settings)), whole) > 60


def test_a_seed_repeats_a_result(client):
    first, again, other = (
        client.speak("Once more.", seed=seed, min_tokens=30, max_tokens=30) for seed in (-1, -1, 2)
    )
    unseeded = [client.speak("Once more.", min_tokens=30, max_tokens=30) for _ in range(2)]
    assert snr(first.samples, again.samples) > 60
    assert snr(first.samples, other.samples) < 30
    assert snr(unseeded[0].samples, unseeded[1].samples) < 30


def test_a_precomputed_voice_equals_its_recordings(client):
    files, settings = (
        [recording(), recording(pitch=210, rate=44100, channels=2)],
        {"max_tokens": 30, **GREEDY},
    )
    voice = client.clone(files, gpt_cond_chunk_len=2)
    direct = client.speak("Same voice.", voice=files, gpt_cond_chunk_len=2, **settings)
    assert snr(client.speak("Same voice.", voice=voice, **settings).samples, direct.samples) > 60
    assert not np.allclose(client.clone(files, gpt_cond_chunk_len=1).gpt_cond_latent, voice.gpt_cond_latent)
