"""Warm-up and `export --compat`, in a tritonserver that Tritone did not start."""

import base64
import io
import json
import re
import shutil
import struct
import sys
from pathlib import Path

import httpx
import numpy as np
import pytest
import soundfile
import soxr
from tritonclient.utils import InferenceServerException

from integration.test_cluster import export, plain_server
from support import as_tensor, eventually, infer, labelled, recording, snr
from support.raw_calls import generate, streamed
from tritone.families.base import shipped_repository
from tritone_client import Client

pytestmark = pytest.mark.long

TEXT = "Good morning to you. <break time='1s'/> How are you today?"
SAME = {"seed": 1, "min_tokens": 30, "max_tokens": 30}
RATES = {"f5_tts": 24000, "cosyvoice2": 16000, "spark_tts": 16000}  # of the reference
WARMUP = """
model_warmup {{
  name: "{name}" batch_size: 1 count: {count}
  inputs {{ key: "{name}" value {{ data_type: TYPE_STRING dims: [1] {data} }} }}
}}
"""


def add_warmup(model, name, text=None, count=1):
    """With no text, the sample is `zero_data`."""
    if text:
        (model / "warmup").mkdir()
        (model / "warmup/sample").write_bytes(struct.pack("<I", len(text)) + text.encode())
    data = 'input_data_file: "sample"' if text else "zero_data: true"
    with (model / "config.pbtxt").open("a") as config:
        config.write(WARMUP.format(name=name, count=count, data=data))


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, model_folder):
    models = tmp_path_factory.mktemp("cluster") / "models"
    flags = ["--compat=f5_tts", "--compat=cosyvoice2=xtts_stream", "--compat=spark_tts=xtts_stream"]
    export(models, model_folder, *flags, *(f"--instances={name}=1" for name in (*RATES, "xtts_stream")))
    add_warmup(models / "team_xtts", "text", "Hello.", count=2)
    add_warmup(models / "team_xtts_stream", "text")
    add_warmup(models / "team_xtts_live", "text", "Hello.")
    add_warmup(models / "team_xtts_voices", "action", "list")
    add_warmup(models / "f5_tts", "target_text")
    off = shutil.copytree(shipped_repository() / "bart", models / "bart") / "config.pbtxt"
    off.write_text(off.read_text().replace("count: 4", "count: 1"))
    add_warmup(off.parent, "text")
    control = ["--model-control-mode=explicit", "--load-model=*"]
    with plain_server(models, Path(sys.executable).parent, *control) as server:
        server.log = models.with_name("log")
        server.warmed = lambda model: server.log.read_text().count(f"{model} ran a warm-up")
        yield server


@pytest.fixture(scope="module")
def team(cluster):
    with Client(cluster.address.grpc_url, prefix="team_", timeout=120) as client:
        yield client


def test_the_server_starts_and_then_runs_every_warm_up_sample(cluster):
    counts = {"team_xtts": 2, "team_xtts_stream": 1, "team_xtts_live": 1, "team_xtts_voices": 1, "f5_tts": 1}
    eventually(lambda: {model: cluster.warmed(model) for model in counts} == counts)
    eventually(lambda: labelled(cluster, "engine_tokens_total") > 0)
    assert labelled(cluster, "audio_seconds_total") == 0
    assert len(infer(cluster, "team_xtts", text="Hello.", max_tokens=5)["audio"])
    with pytest.raises(InferenceServerException, match="empty"):  # only a sample is given a text
        streamed(cluster, "team_xtts_stream", {"text": ""})


def test_a_model_that_is_off_loads_in_spite_of_its_warm_up(cluster):
    with pytest.raises(InferenceServerException, match="bart is off"):
        infer(cluster, "bart", text="Hello.")


def test_json_alone_clones_a_voice_and_gets_a_file(cluster, team):
    url = "data:audio/wav;base64," + base64.b64encode(recording()).decode()
    answer = generate(cluster, "team_xtts", text=TEXT, reference_audio=url, response_format="flac", **SAME)
    samples, _ = soundfile.read(io.BytesIO(base64.b64decode(answer["audio_base64"])))
    assert snr(samples, team.speak(TEXT, voice=recording(), **SAME).samples) > 50
    with pytest.raises(httpx.HTTPError, match="timeout of 1 microseconds"):
        generate(cluster, "team_xtts", text=TEXT, timeout=1)


def their_request(model, text=TEXT):
    """As their clients make it, with the recording padded, and the same recording as a file."""
    file = recording(rate=RATES[model])
    samples = soundfile.read(io.BytesIO(file), dtype="int16")[0] / np.float32(32767)
    inputs = {"reference_wav": np.pad(samples, (0, 40_000)), "reference_wav_len": len(samples)}
    inputs |= {"reference_text": "A buzz.", "target_text": text}
    return {name: as_tensor(name, value)[None] for name, value in inputs.items()}, file


def their_chunks(cluster, model, inputs):
    """Their clients do not read the final response."""
    results = streamed(cluster, model, inputs, parameters=SAME)[:-1]
    return [chunk for result in results if (chunk := result.as_numpy("waveform").reshape(-1)).size]


def test_f5s_call_over_http(cluster, team):
    inputs, file = their_request("f5_tts")
    kinds = {"reference_wav": "FP32", "reference_wav_len": "INT32"}
    tensors = [
        {"name": name, "shape": array.shape, "datatype": kinds.get(name, "BYTES")}
        | {"data": array.tolist() if name in kinds else [array.item().decode()]}
        for name, array in inputs.items()
    ]
    url = f"http://127.0.0.1:{cluster.address.http}/v2/models/f5_tts/infer"
    answer = httpx.post(url, json={"inputs": tensors, "parameters": SAME}, timeout=120, trust_env=False)
    [waveform] = answer.json()["outputs"]
    expected = team.speak(TEXT, voice=file, **SAME).samples
    assert (waveform["name"], waveform["shape"]) == ("waveform", [1, len(expected)])
    assert snr(np.array(waveform["data"]), expected) > 60


def test_cosyvoices_stream(cluster, team):
    inputs, file = their_request("cosyvoice2")
    chunks = their_chunks(cluster, "cosyvoice2", inputs)
    assert len(chunks) > 1
    assert snr(np.concatenate(chunks), team.speak(TEXT, voice=file, **SAME).samples) > 60


def test_a_text_alone_has_the_default_voice_and_its_language_is_detected(cluster, team):
    chunks = their_chunks(cluster, "cosyvoice2", {"target_text": as_tensor("", TEXT)[None]})
    assert snr(np.concatenate(chunks), team.speak(TEXT, **SAME).samples) > 60
    with pytest.raises(InferenceServerException, match="zh"):  # which this checkpoint lacks
        their_chunks(cluster, "cosyvoice2", {"target_text": as_tensor("", "今天天气很好")[None]})


def test_sparks_stream_survives_its_clients_cross_fades(cluster, team):
    inputs, file = their_request("spark_tts")
    audio, *later = their_chunks(cluster, "spark_tts", inputs)
    assert later and min(map(len, later)) >= 3200
    rise = np.linspace(0, 1, 1600)
    for chunk in later:
        audio = np.concatenate(
            [audio[:-1600], audio[-1600:] * (1 - rise) + chunk[:1600] * rise, chunk[1600:]]
        )
    expected = soxr.resample(team.speak(TEXT, voice=file, **SAME).samples, 24000, 16000)
    assert snr(audio[: len(expected)], expected) > 60
    assert len(audio) < len(expected) + 1600 and not audio[len(expected) :].any()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"reference_wav_len": np.array([[10**6]], np.int32)}, "reference_wav_len must be from 1 to 76000"),
        ({"reference_wav_len": np.array([[100]], np.int32)}, "reference_wav lasts 0.00 s"),
        ({"reference_wav": np.full((1, 40_000), np.nan, np.float32)}, "reference_wav must hold finite"),
    ],
)
def test_a_bad_reference_is_named(cluster, change, cause):
    with pytest.raises(InferenceServerException, match=cause):
        infer(cluster, "f5_tts", **their_request("f5_tts")[0] | change)


def test_in_a_running_server_a_model_is_warm_once_it_has_loaded(cluster):
    config = cluster.control.get_model_config("team_xtts", as_json=True)["config"]
    before = cluster.warmed("team_xtts")
    config["model_warmup"][0]["count"] = 1
    cluster.control.load_model("team_xtts", config=json.dumps(config))
    assert cluster.warmed("team_xtts") == before + 1
    config["model_warmup"][0]["inputs"]["speed"] = {"data_type": "TYPE_FP32", "dims": [1], "zero_data": True}
    cluster.control.load_model("team_xtts", config=json.dumps(config))
    assert re.search("a warm-up sample of team_xtts failed: .*speed must be", cluster.log.read_text())
    assert len(infer(cluster, "team_xtts", text="Hello.", max_tokens=5)["audio"])
