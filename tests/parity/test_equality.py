"""The server against coqui-tts, on a checkpoint that coqui-tts wrote."""

import json

import numpy as np
import pytest

from support import DATA, DEVICE, GREEDY, ROOT, infer, joined, relative_error, serving, snr
from tritone.families.xtts.voice import Voice
from tritone_client import Client, InvalidArgument, NotFound

CASES = json.loads((ROOT / "tests/support/oracle/cases.json").read_text(encoding="utf-8"))["speech"]


@pytest.fixture(scope="module")
def exact(reference, voices_folder):
    with serving(reference / "coqui", voices=voices_folder, lean=True) as server:
        yield server


@pytest.fixture(scope="module")
def half(reference):
    with serving(
        reference / "coqui", dtype="float16", only=["xtts_gpt", "xtts_latents", "xtts_vocoder"]
    ) as server:
        yield server


@pytest.fixture(params=CASES)
def case(request, reference):
    """One of the oracle's cases, with its results and those of the other case."""
    [other] = CASES.keys() - {request.param}
    case = CASES[request.param]
    return case | {
        "expected": dict(np.load(reference / f"{request.param}.npz")),
        "other": CASES[other] | {"expected": dict(np.load(reference / f"{other}.npz"))},
        "length": {name: case[name] for name in ("min_tokens", "max_tokens")},
    }


def voice_of(case):
    return {"reference_audio": [(DATA / name).read_bytes() for name in case["recordings"]], **case["cloning"]}


def prompt_of(case):
    return {name: case["expected"][name] for name in ("text_tokens", "gpt_cond_latent")}


def cosines(a, b):
    return (a * b).sum(1) / np.linalg.norm(a, axis=1) / np.linalg.norm(b, axis=1)


def test_conditioning(exact, case, record_property):
    for name, value in infer(exact, "xtts_conditioning", Voice._fields, **voice_of(case)).items():
        record_property(name, error := relative_error(value, case["expected"][name]))
        assert error < 1e-3
        assert relative_error(value, case["other"]["expected"][name]) > 1e-2


def test_text_tokens(exact, reference):
    readings = json.loads((reference / "texts.json").read_text(encoding="utf-8"))
    assert {
        text: infer(exact, "xtts_text", text=text)["text_tokens"].tolist() for text in readings
    } == readings


def test_greedy_tokens_and_their_latents(exact, case, record_property):
    result = infer(exact, "xtts_gpt", **prompt_of(case), **case["length"], **GREEDY)
    assert result["tokens"].tolist() == case["expected"]["tokens"].tolist()
    record_property("tokens", len(result["tokens"]))
    record_property("latents", error := relative_error(result["latents"], case["expected"]["latents"]))
    assert error < 1e-3


def test_the_cases_end_in_both_ways(reference):
    assert sorted(np.load(reference / f"{name}.npz")["tokens"][-1] == 1025 for name in CASES) == [False, True]


def test_extracted_latents(exact, case, record_property):
    latents = infer(exact, "xtts_latents", **prompt_of(case), tokens=case["expected"]["tokens"])["latents"]
    record_property("latents", error := relative_error(latents, case["expected"]["latents"]))
    assert error < 1e-3


@pytest.mark.parametrize("changed", ["text_tokens", "gpt_cond_latent"])
def test_control_another_text_or_voice_gives_other_tokens_and_latents(exact, half, case, changed):
    prompt, expected = prompt_of(case) | {changed: prompt_of(case["other"])[changed]}, case["expected"]
    tokens = infer(exact, "xtts_gpt", **prompt, **case["length"], **GREEDY)["tokens"]
    assert tokens.tolist() != expected["tokens"].tolist()
    latents = infer(exact, "xtts_latents", **prompt, tokens=expected["tokens"])["latents"]
    assert relative_error(latents, expected["latents"]) > 1e-2
    latents = infer(half, "xtts_latents", **prompt, tokens=expected["tokens"])["latents"]
    assert cosines(latents, expected["latents"]).min() < 0.999


@pytest.mark.parametrize("model", ["xtts", "xtts_ensemble"])
def test_waveform(exact, case, model, record_property):
    request = {"text": case["text"], **voice_of(case), **case["length"], **GREEDY}
    for name, speed in (("audio", 1.0), ("audio_at_speed", case["speed"])):
        result = infer(exact, model, **request, speed=speed)
        record_property(name, decibels := snr(result["audio"], case["expected"][name]))
        assert decibels > 50
        assert result["sample_rate"] == [24000]


def test_streamed_waveform(exact, case, record_property):
    files = [DATA / name for name in case["recordings"]]
    with Client(exact.address.grpc_url) as client:
        audio = joined(
            client.stream(case["text"], voice=files, **case["cloning"], **case["length"], **GREEDY)
        )
    record_property("audio", decibels := snr(audio, case["expected"]["audio"]))
    assert decibels > 50


def test_a_stored_voice_in_a_store_that_another_checkpoints_server_shares(exact, client):
    name, case = next(iter(CASES.items()))
    request = {"text": case["text"], "max_tokens": 20, **GREEDY}
    files = [DATA / file for file in case["recordings"]]
    with Client(exact.address.grpc_url) as own:
        assert own.voices() == []
        own.add_voice(name, files, keep_audio=False)
        assert snr(own.speak(voice=name, **request).samples, own.speak(voice=files, **request).samples) > 60
        assert [speaker.voices()[-1].kind for speaker in (own, client)] == ["stored", "other-checkpoint"]
        with pytest.raises(InvalidArgument, match="was made for checkpoint"):
            client.speak(voice=name, **request)
        client.remove_voice(name)
        with pytest.raises(NotFound):
            own.speak(voice=name, **request)


@pytest.mark.parametrize("case", ["one-recording"], indirect=True)  # the other way round shows no more
@pytest.mark.parametrize("changed", ["text", "voice"])
def test_control_another_text_or_voice_gives_another_waveform(exact, case, changed, record_property):
    text = (case["other"] if changed == "text" else case)["text"]
    voice = voice_of(case["other"] if changed == "voice" else case)
    tokens = len(case["expected"]["tokens"])  # the same length, so that only the samples can differ
    audio = infer(exact, "xtts", text=text, **voice, min_tokens=tokens, max_tokens=tokens, **GREEDY)["audio"]
    record_property("audio", decibels := snr(audio, case["expected"]["audio"]))
    assert -10 < decibels < 30


def test_half_precision_extracted_latents(half, case, record_property):
    latents = infer(half, "xtts_latents", **prompt_of(case), tokens=case["expected"]["tokens"])["latents"]
    record_property("cosine", worst := cosines(latents, case["expected"]["latents"]).min())
    assert worst >= 0.999


def test_half_precision_decoded_latents(exact, half, case, record_property):
    """The engine cannot be forced to given tokens, so float32 is forced to the engine's."""
    result = infer(half, "xtts_gpt", **prompt_of(case), min_tokens=200, max_tokens=200, seed=1)
    forced = infer(exact, "xtts_latents", **prompt_of(case), tokens=result["tokens"])["latents"]
    record_property("cosine", worst := cosines(result["latents"], forced).min())
    assert worst >= 0.999


@pytest.mark.skipif(DEVICE.type != "cuda", reason="on a CPU the vocoder is always float32")
def test_half_precision_vocoder(half, case, record_property):
    given = {name: case["expected"][name] for name in ("latents", "speaker_embedding")}
    audio = infer(half, "xtts_vocoder", **given)["audio"]
    record_property("audio", decibels := snr(audio, case["expected"]["audio"]))
    assert decibels > 50
