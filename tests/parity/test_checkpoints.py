"""Every layout that people have gives the same model, and no file can run code."""

import functools
import http.server
import io
import json
import os
import re
import shutil
import subprocess
import sys
import threading

import pytest
import safetensors.torch
import torch

from tritone.checkpoints import safe_load
from tritone.core.errors import CheckpointError
from tritone.families.xtts.checkpoint import Checkpoint, licence
from tritone.families.xtts.checkpoint.fingerprint import fingerprint
from tritone.families.xtts.model import gpt
from tritone.families.xtts.model.cloning import Cloner
from tritone.families.xtts.model.vocoder import Vocoder
from tritone.families.xtts.voice import CloningOptions
from tritone.nn.layers import Layers


def essence(ref):
    """All that the stages take from a checkpoint."""
    checkpoint = Checkpoint(str(ref))
    cloner = Cloner(checkpoint, torch.device("cpu"))
    with torch.device("meta"):
        decoder = gpt.build(checkpoint.files.ref, Layers())[1]
    return {
        "gpt": dict(decoder),
        "vocoder": Vocoder.load(checkpoint.weights(Vocoder.PREFIX)).state_dict(),
        "voice": cloner.clone([torch.arange(30000.0).sin()], CloningOptions(6, 6, 6, False)),
        "fingerprint": list(bytes.fromhex(fingerprint(checkpoint.weights()))),
        "tokens": checkpoint.tokenizer.segments("The same words, again.", "en")[0].tokens,
        "sizes": [
            checkpoint.config.layers,
            checkpoint.config.max_audio_tokens,
            checkpoint.config.frames_per_token,
        ],
    }


@pytest.fixture(scope="module")
def expected(reference):
    return essence(reference / "coqui")


@pytest.fixture
def copy(model_folder, tmp_path):
    return shutil.copytree(model_folder, tmp_path / "copy")


def test_a_fine_tune_as_a_folder_or_a_file(reference, expected):
    for ref in (reference / "fine-tune", reference / "fine-tune/checkpoint_100.pth"):
        torch.testing.assert_close(essence(ref), expected)


def test_the_older_form_of_weight_norm(reference, expected, tmp_path):
    weights = {
        name.replace("parametrizations.weight.original0", "weight_g").replace(
            "parametrizations.weight.original1", "weight_v"
        ): tensor
        for name, tensor in Checkpoint(str(reference / "coqui")).weights().items()
    }
    assert any(name.endswith("weight_g") for name in weights)
    torch.save({"model": weights}, tmp_path / "best_model.pth")
    for name in ("config.json", "vocab.json"):
        shutil.copy(reference / "coqui" / name, tmp_path)
    torch.testing.assert_close(essence(tmp_path), expected)


def test_the_layout_of_auralis(reference, expected, tmp_path):
    source = Checkpoint(str(reference / "coqui"))
    core, decoder = {}, {}
    for name, tensor in source.weights().items():
        name = (
            name.removeprefix("gpt.")
            .replace("mel_embedding", "gpt.wte")
            .replace("mel_pos_embedding", "gpt.wpe")
        )
        if re.match(r"gpt\.|final_norm|mel_head", name):
            decoder[name] = tensor.clone()
        if not re.match(r"gpt\.|mel_head", name):
            core[name] = tensor.contiguous().clone()
    args = json.loads(source.files.config.read_bytes())["model_args"]
    sizes = {
        "hidden_size": "n_model_channels",
        "num_hidden_layers": "layers",
        "num_attention_heads": "n_heads",
    }
    sizes |= {name: name for name in ("num_audio_tokens", "start_audio_token", "stop_audio_token")}
    sizes |= {name: name for name in ("max_audio_tokens", "max_text_tokens")}
    rates = ("gpt_code_stride_len", "output_hop_length", "input_sample_rate", "output_sample_rate")
    config = {name: args[name] for name in rates}
    config["gpt_config"] = {name: args[f"gpt_{original}"] for name, original in sizes.items()}
    for folder in ("core_xttsv2", "gpt"):
        (tmp_path / folder).mkdir()
    safetensors.torch.save_file(core, tmp_path / "core_xttsv2/xtts-v2.safetensors")
    safetensors.torch.save_file(decoder, tmp_path / "gpt/gpt2_model.safetensors")
    (tmp_path / "core_xttsv2/config.json").write_text(json.dumps(config))
    (tmp_path / "gpt/config.json").write_text(json.dumps(config["gpt_config"]))
    shutil.copy(source.files.vocab, tmp_path / "gpt/tokenizer.json")
    for ref in (tmp_path, tmp_path / "core_xttsv2", f"{tmp_path}/core_xttsv2+{tmp_path}/gpt"):
        torch.testing.assert_close(essence(ref), expected)


def test_a_training_run_gives_its_best_model(copy):
    for name in ("checkpoint_900", "checkpoint_1000", "best_model_80", "best_model"):
        (copy / f"{name}.pth").touch()
        assert Checkpoint(str(copy)).files.weights == [copy / f"{name}.pth"]


def test_a_pickle_that_would_run_code_is_refused(tmp_path):
    class Touch:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"model": {}, "config": Touch()}, tmp_path / "model.pth")
    with pytest.raises(CheckpointError, match=r"would run posix\.mkdir"):
        safe_load.load(tmp_path / "model.pth")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("name", "damage", "cause"),
    [
        ("model.pth", lambda data: data[: len(data) // 2], "not a complete PyTorch checkpoint"),
        ("model.pth", None, "has no best_model.pth or model.pth"),
        ("vocab.json", None, "has no vocab.json"),
        ("vocab.json", lambda data: b"{}", "is not a vocabulary"),
        ("config.json", lambda data: data[: len(data) // 2], "is not a JSON object"),
        ("config.json", lambda data: b"{}", "not an XTTS configuration"),
        ("config.json", lambda data: data.replace(b"1026", b"1030"), "mel_embedding.weight has shape"),
        (
            "config.json",
            lambda data: data.replace(b'layers": 2', b'layers": 3'),
            "no tensor named gpt.gpt.h.2",
        ),
        ("config.json", lambda data: data.replace(b'layers": 2', b'layers": 1'), "has 2 layers"),
    ],
)
def test_damage_is_named(copy, name, damage, cause):
    path = copy / name
    path.write_bytes(damage(path.read_bytes())) if damage else path.unlink()
    with pytest.raises(CheckpointError, match=cause):
        essence(copy)


class Hub(http.server.SimpleHTTPRequestHandler):
    """The part of the hub's HTTP interface that a download uses, serving one folder."""

    COMMIT = "a" * 40

    def send_head(self):
        path = self.path.partition("?")[0]
        if "/resolve/" in path:
            self.path = "/" + path.rpartition("/")[2]
            return super().send_head()
        names = os.listdir(self.directory)  # noqa: PTH208
        answer = {
            "id": "someone/voice",
            "sha": self.COMMIT,
            "siblings": [{"rfilename": name} for name in names],
        }
        if "/tree/" in path:
            sizes = {name: os.path.getsize(f"{self.directory}/{name}") for name in names}  # noqa: PTH202
            answer = [{"type": "file", "path": name, "size": sizes[name], "oid": name} for name in names]
        self.send_response(200)
        self.end_headers()
        return io.BytesIO(json.dumps(answer).encode())

    def end_headers(self):
        self.send_header("X-Repo-Commit", self.COMMIT)
        self.send_header("ETag", f'"{self.path.rpartition("/")[2]}"')
        super().end_headers()


def test_a_hub_id_is_downloaded_with_only_the_weights_that_are_used(copy, model_folder, tmp_path):
    (copy / "model.pth").rename(copy / "best_model_900.pth")
    for unused in ("dvae.pth", "model.pth", "best_model_80.pth", "checkpoint_1000.pth"):
        (copy / unused).write_bytes(b"only for training")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Hub, directory=copy)) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        variables = {
            "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}",
            "TRITONE_HOME": str(tmp_path / "home"),
        }
        script = (
            "from tritone import families; print(families.default().checkpoints[0].fetch('someone/voice'))"
        )
        ref = subprocess.check_output(
            [sys.executable, "-c", script], env=os.environ | variables | {"HF_HUB_OFFLINE": "0"}, text=True
        ).strip()
        hub.shutdown()
    assert ref.startswith(str(tmp_path / "home"))
    weights = {path.name for path in tmp_path.glob("home/**/*.pth")}
    assert weights - {"speakers_xtts.pth"} == {"best_model_900.pth"}
    offline = os.environ | variables | {"HF_HUB_OFFLINE": "1"}
    assert subprocess.check_output([sys.executable, "-c", script], env=offline, text=True).strip() == ref
    torch.testing.assert_close(essence(ref), essence(model_folder))


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture
def newcomer(monkeypatch, tmp_path):
    monkeypatch.setenv("TRITONE_HOME", str(tmp_path))
    monkeypatch.delenv("COQUI_TOS_AGREED", raising=False)


@pytest.mark.parametrize("ref", ["coqui/XTTS-v2", "Coqui/xtts-v2", "AstraMindAI/xttsv2"])
@pytest.mark.parametrize(
    ("keyboard", "cause"), [(io.StringIO, "COQUI_TOS_AGREED"), (Terminal, "not accepted")]
)
def test_nothing_is_downloaded_before_the_licence_is_accepted(
    newcomer, monkeypatch, tmp_path, ref, keyboard, cause
):
    monkeypatch.setattr(sys, "stdin", keyboard("n\n"))
    monkeypatch.setattr("tritone.checkpoints.hub.fetch", lambda *_: pytest.fail("a download began"))
    with pytest.raises(CheckpointError, match=cause):
        Checkpoint(ref)
    assert not licence.accepted()


def test_the_licence_is_asked_about_once(newcomer, monkeypatch, capsys):
    monkeypatch.setattr(sys, "stdin", Terminal("yes\n"))
    licence.require()
    licence.require()
    assert capsys.readouterr().err.count("non-commercial") == 1
    assert licence.accepted()
