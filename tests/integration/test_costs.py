"""Small requests that would cost much are refused, and a stage that fails says how."""

import shutil

import numpy as np
import pytest
import torch
from tritonclient.utils import InferenceServerException

from support import copy_of, eventually, idle, infer, joined, metric, serving
from tritone.core.tensors import MAX_SEQUENCES
from tritone_client import Client, TooLarge, Unavailable

LATENT, SPEAKER = np.zeros((32, 128), np.float32), np.zeros(512, np.float32)


def speak(client, model, text, **options):
    if model.endswith("_stream"):
        return joined(client.stream(text, model=model, **options))
    return client.speak(text, model=model, **options).samples


@pytest.mark.parametrize("model", ["xtts", "xtts_stream", "xtts_ensemble", "mimo"])
def test_min_tokens_cannot_make_hours_of_a_few_words(mimo_server, client, model):
    eventually(lambda: idle(mimo_server))
    before = metric(mimo_server, "engine_tokens_total")
    with pytest.raises(TooLarge, match="min_tokens ask for"):
        speak(client, model, "Go.\n\n" * 100, min_tokens=400)
    assert metric(mimo_server, "engine_tokens_total") - before < 400


def test_a_stream_ends_at_the_operators_limit_but_turns_do_not(server, client):
    text, limit = 'Go.<break time="2s"/>' * 3, {"max_output_seconds": 5}
    with copy_of(server, "xtts_stream", "brief_stream", parameters=limit) as model:
        assert len(speak(client, model, "Go.", max_tokens=1))
        with pytest.raises(TooLarge, match="limit of 5 s"):
            speak(client, model, text, max_tokens=1)
    with copy_of(server, "xtts_live", "brief_live", parameters=limit) as model:
        assert len(joined(client.stream(text, model=model, max_tokens=1))) > 6 * 24_000


def test_a_stage_takes_only_so_many_segments_and_so_much_silence(server):
    ones = np.ones(MAX_SEQUENCES + 1, np.int32)
    with pytest.raises(InferenceServerException, match="too large: text_tokens has 4,097 segments"):
        infer(server, "xtts_gpt", text_tokens=ones, text_lengths=ones, gpt_cond_latent=LATENT)
    with pytest.raises(InferenceServerException, match="too large: pauses"):
        infer(server, "xtts_vocoder", latents=LATENT, speaker_embedding=SPEAKER, pauses=np.array([[0, 2e4]]))


@pytest.mark.long
def test_a_nan_from_the_vocoder_names_dtype(server, model_folder, tmp_path):
    broken = shutil.copytree(model_folder, tmp_path / "broken")
    saved = torch.load(broken / "model.pth")
    next(each for name, each in saved["model"].items() if "conv_post" in name).fill_(torch.nan)
    torch.save(saved, broken / "model.pth")
    with (
        copy_of(server, "xtts_vocoder", "nan_xtts_vocoder", parameters={"model": broken}) as vocoder,
        pytest.raises(InferenceServerException, match=r"NaN.*dtype"),
    ):
        infer(server, vocoder, latents=LATENT, speaker_embedding=SPEAKER)


DIES = """
import os

class TritonPythonModel:
    def execute(self, requests):
        os._exit(1)
"""
TENSORS = """
input { name: "text" data_type: TYPE_STRING dims: 1 }
output { name: "audio" data_type: TYPE_FP32 dims: -1 }
"""
ENSEMBLE = """
platform: "ensemble"
ensemble_scheduling { step {
  model_name: "dies" model_version: -1
  input_map { key: "text" value: "text" } output_map { key: "audio" value: "audio" }
} }
"""


@pytest.mark.long
def test_an_ensemble_whose_step_dies_is_unavailable(model_folder, tmp_path):
    for name, config in {"dies": 'backend: "python"', "ensemble": ENSEMBLE}.items():
        (tmp_path / name / "1").mkdir(parents=True)
        (tmp_path / name / "config.pbtxt").write_text(config + TENSORS)
    (tmp_path / "dies/1/model.py").write_text(DIES)
    with (
        serving(model_folder, only=["dies", "ensemble"], source=tmp_path) as server,
        Client(server.address.grpc_url, timeout=120) as client,
        pytest.raises(Unavailable, match=r"in ensemble.*not healthy"),
    ):
        client.speak("Hello.", model="ensemble")
