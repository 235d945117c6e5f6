"""Which models a server or an export gets. A family is off unless it is asked for."""

import argparse
import os
import shutil
import socket
import subprocess
import sys

import pytest
from google.protobuf import text_format
from tritonclient.grpc.model_config_pb2 import ModelConfig

from support.serve import MIMO, QWEN3
from tritone import families
from tritone.cli import launch, main
from tritone.core.liveness import MODELS_OFF
from tritone.families.base import shipped_repository
from tritone.server import configs, packing
from tritone.server.address import Address
from tritone.server.plan import Plan

STAGES = ("conditioning", "ensemble", "gpt", "latents", "live", "stream", "text", "vocoder", "voices")
XTTS = {"xtts", *(f"xtts_{stage}" for stage in STAGES)}
BART = {"bart", "bart_stream", "bart_generator"}
MODELS = {"xtts": XTTS, "bart": BART, "xtts,bart": XTTS | BART | {"briefing"}, "mimo": MIMO, "qwen3": QWEN3}
EXPLICIT = "--model-control-mode=explicit"


@pytest.fixture(autouse=True)
def no_choices(monkeypatch):
    for name in (
        "TRITONE_FAMILIES",
        *(each.variable for each in families.checkpoints(families.installed().values())),
    ):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(
        shipped_repository(), tmp_path / "copy", ignore=shutil.ignore_patterns("__pycache__")
    )


def names(folder):
    return {path.name for path in folder.iterdir()}


def parameter(model, name):
    config = text_format.Parse((model / "config.pbtxt").read_text(), ModelConfig())
    return config.parameters[name].string_value


def plan(chosen, small=False, own=None, flags=()):
    return Plan(families.parse(chosen), small, own, flags)


def test_every_model_has_a_family_and_every_family_its_models():
    every = families.installed().values()
    assert families.folders(every).keys() == names(shipped_repository())
    for family in every:
        needed = {*family.entry_models, family.engine.model, *family.small.groups, *family.small.omits}
        assert needed | set(family.speech.stages if family.speech else ()) <= set(family.models)


@pytest.mark.parametrize("family", families.speaking(), ids=lambda family: family.name)
def test_a_spec_agrees_with_the_tensors_of_its_entry_models(family):
    inputs = {tensor.name for tensor in configs.read(family.repository / f"{family.name}_stream").input}
    speech = family.speech
    assert {
        "text",
        "voice",
        "language",
        "seed",
        "max_tokens",
        *(each.name for each in speech.options),
    } <= inputs
    assert (speech.cloning, speech.pronunciations) == (
        "reference_audio" in inputs,
        "pronunciations" in inputs,
    )
    assert speech.text_in_pieces == (f"{family.name}_live" in family.models)
    assert speech.voice_store == (f"{family.name}_voices" in family.models)


@pytest.mark.parametrize("chosen", MODELS)
def test_a_server_sees_only_the_chosen_families(chosen):
    with plan(chosen).repository() as folder:
        assert names(folder) == MODELS[chosen]
        assert all((model / "config.pbtxt").is_file() for model in folder.iterdir())
    assert not folder.exists() and (shipped_repository() / "xtts/config.pbtxt").exists()


@pytest.mark.parametrize("chosen", MODELS)
def test_the_small_profile_loads_and_places_only_them(chosen):
    small = plan(chosen, small=True)
    loaded = {flag.partition("=")[2] for flag in small.flags if flag.startswith("--load-model")}
    assert loaded == MODELS[chosen] - {"xtts_latents", "xtts_ensemble"}
    assert ("TRITONE_BART_VLLM" in small.variables()) == ("bart" in chosen)
    with small.repository() as folder:
        [group] = configs.read(folder / families.parse(chosen)[0].engine.model).instance_group
        assert (group.kind, group.count) == (group.KIND_MODEL, 1)


def test_xtts_makes_room_for_mimo_unless_its_options_are_given(monkeypatch):
    monkeypatch.delenv("TRITONE_VLLM", raising=False)
    assert "TRITONE_VLLM" not in plan("xtts,bart").variables() | plan("mimo").variables()
    assert plan("xtts,mimo").variables()["TRITONE_VLLM"] == '{"gpu_memory_utilization": 0.15}'
    monkeypatch.setenv("TRITONE_VLLM", "{}")
    assert "TRITONE_VLLM" not in plan("xtts,mimo").variables()


@pytest.mark.parametrize("flags", [[], ["--model-control-mode", "poll"], [EXPLICIT, "--load-model", "*"]])
def test_an_operators_repository_is_served_as_it_is_with_the_other_families_off(copy, flags):
    own = plan("xtts", own=copy, flags=flags)
    with own.repository() as folder:
        assert folder == copy
    assert set(own.variables()[MODELS_OFF].split(",")) == BART | MIMO | QWEN3 | {"briefing"}


def test_an_operator_who_names_the_models_can_load_any():
    named = plan("xtts", flags=["--log-verbose", "1", EXPLICIT, "--load-model=xtts"])
    with named.repository() as folder:
        assert names(folder) == names(shipped_repository()) and named.variables()[MODELS_OFF] == ""


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("serve --families=xtts,burt", "'burt' is not a model family: xtts, bart"),
        ("serve --families=", "'' is not a model family"),
        ("serve --bart-model=a/b", "--bart-model is for the family bart"),
        ("serve --mimo-tokenizer=a/b", "--mimo-tokenizer is for the family mimo"),
        ("serve --families=bart --model=nano", "--model is for the family xtts"),
        ("serve --families=bart --bart-model=/no/such", "neither a path"),
        ("serve --families=xtts,bart --repository=.", "has no model of the family bart"),
        ("serve --repository=absent", "absent is not a folder"),
        ("export out --families=burt", "'burt' is not a model family"),
        ("export out --families=bart --instances=xtts=2", "not a model with instances"),
        ("export out --gpu=bart_generator=0", "not a model that can use a GPU"),
    ],
)
def test_a_bad_choice_is_named(command, cause, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(command.split()) == 1
    assert cause in capsys.readouterr().err
    assert names(tmp_path) == set()


def test_only_the_checkpoints_that_the_models_need_are_opened(bart_folder, model_folder, capsys):
    def variables(models, **refs):
        return launch.checkpoint_variables(argparse.Namespace(**refs), families.needed_by([*models]))

    bart, xtts = {"TRITONE_BART_MODEL": str(bart_folder)}, {"TRITONE_MODEL": str(model_folder)}
    assert variables(BART, model=None, bart_model=str(bart_folder)) == bart
    assert variables(XTTS, model=str(model_folder), bart_model="/no/such") == xtts
    assert variables(["briefing"], model=str(model_folder), bart_model=str(bart_folder)) == bart | xtts
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize("chosen", MODELS)
def test_an_export_has_only_the_chosen_families(chosen, tmp_path, monkeypatch):
    monkeypatch.setenv("TRITONE_FAMILIES", chosen)
    monkeypatch.setenv("TRITONE_BART_MODEL", "someone/summaries")
    monkeypatch.setenv("TRITONE_MIMO_TOKENIZER", "someone/codes")
    assert main(["export", str(tmp_path), "--gpu=1"]) == 0
    assert names(tmp_path) == MODELS[chosen]
    for model in MODELS[chosen] - XTTS - MIMO - QWEN3:
        assert parameter(tmp_path / model, "bart_model") == "someone/summaries"
    for model in MODELS[chosen] & MIMO - {"mimo_llm"}:
        assert parameter(tmp_path / model, "mimo_tokenizer") == "someone/codes"
    for model in MODELS[chosen] & MIMO - {"mimo_encoder", "mimo_vocoder"}:
        assert parameter(tmp_path / model, "mimo_model") == "XiaomiMiMo/MiMo-Audio-7B-Instruct"


def test_the_default_checkpoints_are_the_published_ones():
    defaults = [option.name(None) for option in families.checkpoints(families.parse("bart,mimo"))]
    xiaomi = ["XiaomiMiMo/MiMo-Audio-7B-Instruct", "XiaomiMiMo/MiMo-Audio-Tokenizer"]
    assert defaults == ["facebook/bart-large-cnn", *xiaomi]


def test_the_client_alone_exports_every_family(tmp_path):
    blocked = "import sys; sys.modules.update(dict.fromkeys(['torch', 'vllm', 'tokenizers', 'safetensors']))"
    script = f"{blocked}; from tritone.cli import main; sys.exit(main())"
    (tmp_path / "model.safetensors").touch()
    flags = [f"--families={','.join(families.installed())}", "--mimo-model=."]
    subprocess.run([sys.executable, "-c", script, "export", "out", *flags], cwd=tmp_path, check=True)
    assert parameter(tmp_path / "out/mimo_llm", "mimo_model") == str(tmp_path)
    assert parameter(tmp_path / "out/mimo", "mimo_tokenizer") == "XiaomiMiMo/MiMo-Audio-Tokenizer"


def test_packages_stay_where_every_exported_model_looks(tmp_path, monkeypatch, capsys):
    def export(*flags):
        return main(["export", str(tmp_path), "--prefix=a_", "--replace", *flags])

    def holders():
        found = {model: packing.packages_of(model / "environment") for model in tmp_path.iterdir()}
        paths = {(model / "environment" / path).resolve() for model, path in found.items() if path}
        assert all(path.is_dir() for path in paths)
        return {path.parent.name for path in paths}

    monkeypatch.setattr(packing, "copy_packages", os.mkdir)  # 8 GB otherwise
    assert export("--families=bart", "--pack-env") == 0
    assert holders() == {"a_bart_generator"}
    assert export("--families=bart,xtts", "--pack-env") == export("--pack-env") == 0
    assert export() == 1
    assert "a_bart needs the packages in a_xtts_gpt" in capsys.readouterr().err
    assert holders() == {"a_xtts_gpt"}


def test_private_ports_are_kept_for_the_server():
    address = Address.private()
    address.check_free()
    with socket.socket() as other, pytest.raises(OSError, match="in use"):
        other.bind((address.host, address.http))
