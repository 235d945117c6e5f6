"""Bad requests get an error that names the cause, while good ones beside them succeed."""

import json
import threading
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from google.protobuf import text_format
from tritonclient.grpc import model_config_pb2
from tritonclient.utils import InferenceServerException

from support import GREEDY, ROOT, infer, joined, recording, snr
from tritone_client import InvalidArgument, NotFound, TooLarge, Voice

LATENT, SPEAKER = np.zeros((32, 128), np.float32), np.zeros(512, np.float32)
BAD = [
    ({"text": ""}, InvalidArgument, "text is empty"),
    ({"text": " \n"}, InvalidArgument, "text is empty"),
    ({"text": "?! ..."}, InvalidArgument, "nothing to say"),
    ({"text": "." * 5000}, InvalidArgument, "nothing to say"),
    ({"text": "half a pair \ud83d"}, InvalidArgument, "text is not UTF-8"),
    ({"text": "a" * 1_000_001}, TooLarge, "1,000,001 characters"),
    ({"language": "tlh"}, InvalidArgument, "language 'tlh'"),
    ({"pronunciations": "no sign"}, InvalidArgument, "line 1 of pronunciations"),
    ({"pronunciations": "a = b\n" * 40_000}, TooLarge, "pronunciations has 240,000 characters"),
    ({"voice": "nobody"}, NotFound, "voice 'nobody' does not exist"),
    ({"voice": "../Zoë\n"}, NotFound, "does not exist"),
    ({"voice": b"this is not audio"}, InvalidArgument, r"reference_audio\[0\] is not audio"),
    ({"voice": [recording(), b""]}, InvalidArgument, r"reference_audio\[1\] is not audio"),
    ({"voice": recording(seconds=0.2)}, InvalidArgument, "lasts 0.20 s"),
    ({"voice": recording(pitch=0)}, InvalidArgument, "is silent"),
    ({"voice": [recording(seconds=0.4)] * 33}, TooLarge, "1 to 32 files"),
    ({"voice": Voice(LATENT[:5], SPEAKER)}, InvalidArgument, "gpt_cond_latent has shape"),
    ({"voice": Voice(LATENT, SPEAKER + np.nan)}, InvalidArgument, "speaker_embedding must hold finite"),
    ({"gpt_cond_len": 0}, InvalidArgument, "gpt_cond_len must be"),
    ({"temperature": -1}, InvalidArgument, "temperature must be from 0 to 10"),
    ({"temperature": np.nan}, InvalidArgument, "temperature must be"),
    ({"top_p": 1.5}, InvalidArgument, "top_p must be"),
    ({"top_k": -1}, InvalidArgument, "top_k must be"),
    ({"repetition_penalty": 0}, InvalidArgument, "repetition_penalty must be"),
    ({"speed": 0}, InvalidArgument, "speed must be"),
    ({"speed": np.inf}, InvalidArgument, "speed must be"),
    ({"max_tokens": 603}, InvalidArgument, "max_tokens must be from 1 to 602"),
    ({"min_tokens": 9, "max_tokens": 8}, InvalidArgument, "min_tokens is 9"),
]


@pytest.fixture(scope="module", autouse=True)
def a_good_caller_is_unharmed(client):
    request, done = {"text": "All is well.", "min_tokens": 30, "max_tokens": 30, **GREEDY}, threading.Event()
    expected = client.speak(**request).samples

    def call():
        results = []
        while not done.is_set():
            results.append(snr(joined(client.stream(**request)), expected))
        return results

    with ThreadPoolExecutor(1) as thread:
        results = thread.submit(call)
        yield
        done.set()
        assert min(results.result()) > 60


@pytest.mark.parametrize("model", ["xtts", "xtts_stream", "xtts_live", "xtts_ensemble"])
@pytest.mark.parametrize(("change", "kind", "cause"), BAD, ids=[cause for _, _, cause in BAD])
def test_entry_models(client, model, change, kind, cause):
    request = {"text": "Hello.", "max_tokens": 10, "model": model} | change
    with pytest.raises(kind, match=cause):
        list(client.stream(**request)) if model in ("xtts_stream", "xtts_live") else client.speak(**request)


def test_the_ensemble_starts_with_one_step_alone():
    """With two, a quick error in one deadlocks Triton's gRPC threads, though seldom."""
    text = (ROOT / "model_repository/xtts_ensemble/config.pbtxt").read_text()
    config = text_format.Parse(text, model_config_pb2.ModelConfig())
    given = {tensor.name for tensor in config.input}
    steps = config.ensemble_scheduling.step
    assert [step.model_name for step in steps if given >= set(step.input_map.values())] == ["xtts_text"]


PROMPT = {"text_tokens": [5, 6], "gpt_cond_latent": LATENT}
SOUND = {"latents": LATENT, "speaker_embedding": SPEAKER}


@pytest.mark.parametrize(
    ("model", "inputs", "cause"),
    [
        ("xtts", {"text": "Hi.", "voice": "noise-1", "reference_audio": recording()}, "only one of"),
        ("xtts", {"text": "Hi.", "gpt_cond_latent": LATENT}, "speaker_embedding is required"),
        ("xtts_gpt", {"text_tokens": [5]}, "gpt_cond_latent is required"),
        ("xtts_gpt", PROMPT | {"text_tokens": [99999]}, "text_tokens must hold ids"),
        ("xtts_gpt", PROMPT | {"text_tokens": [5] * 402}, "length from 1 to 401"),
        ("xtts_gpt", PROMPT | {"text_lengths": [1, 2]}, "adds up to 3"),
        ("xtts_latents", PROMPT | {"tokens": [-1]}, "tokens must hold ids"),
        ("xtts_latents", PROMPT | {"tokens": [1, 2], "lengths": [1, 1]}, "1 texts but 2"),
        ("xtts_vocoder", SOUND | {"latents": LATENT[:, :9].copy()}, "latents has shape"),
        ("xtts_vocoder", SOUND | {"speaker_embedding": SPEAKER[:9]}, "needs 512 numbers"),
        ("xtts_vocoder", SOUND | {"speed": [1.0, 1.0]}, "speed needs one number"),
        ("xtts_vocoder", SOUND | {"pauses": np.zeros((2, 2))}, "pauses needs one row"),
        ("xtts_vocoder", SOUND | {"pauses": np.float64([[0, np.nan]])}, "pauses needs one row"),
        ("xtts_vocoder", SOUND | {"pauses": np.float64([[0, 1e6]])}, "over one response's limit"),
        ("xtts_voices", {"action": "rename"}, "action must be add, list or remove"),
        ("xtts_voices", {"action": "add", "name": "Ada"}, "add needs reference_audio"),
        ("xtts_vocoder", SOUND | {"windows": np.int32([[0, 32, 0, 999]])}, "not within its segment"),
        ("xtts_vocoder", SOUND | {"windows": np.int32([[0, 99, 0, 400]])}, "needs the latents"),
    ],
)
def test_raw_tensors(server, model, inputs, cause):
    with pytest.raises(InferenceServerException, match=cause) as error:
        infer(server, model, **inputs)
    assert error.value.status() == "StatusCode.INVALID_ARGUMENT"


@pytest.mark.parametrize(("voice", "status"), [("noise-1", 400), ("nobody", 404)])
def test_http_status(server, voice, status):
    given = {"text": "Hi." if status == 404 else "", "voice": voice}
    inputs = [
        {"name": name, "shape": [1], "datatype": "BYTES", "data": [value]} for name, value in given.items()
    ]
    url = f"http://127.0.0.1:{server.address.http}/v2/models/xtts/infer"
    with pytest.raises(urllib.error.HTTPError) as error:
        urllib.request.urlopen(url, json.dumps({"inputs": inputs}).encode())
    assert error.value.code == status
