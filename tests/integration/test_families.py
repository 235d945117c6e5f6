"""Which models a server or an export gets. A family is off unless it is asked for."""

import argparse
import os
import shutil
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module

import httpx
import pytest
from google.protobuf import text_format
from tritonclient.grpc.model_config_pb2 import ModelConfig

from support import eventually, infer, metric, serving, stubs
from support.bart import article
from support.gateway import SPEECH, TEXT, gateway_to
from support.serve import MIMO, health, loaded, serve
from tritone.server import families, packing, profiles, selection
from tritone.server.process import Address
from tritone.server.repository import copy_repository, default_repository, models_of
from tritone_client import Client, NotFound, TritoneError, Unavailable
from tritone_client.cli import launch, main

STAGES = ("conditioning", "ensemble", "gpt", "latents", "live", "stream", "text", "vocoder", "voices")
XTTS = {"xtts", *(f"xtts_{stage}" for stage in STAGES)}
BART = {"bart", "bart_stream", "bart_generator"}
MODELS = {"xtts": XTTS, "bart": BART, "xtts,bart": XTTS | BART | {"briefing"}, "mimo": MIMO}
EXPLICIT = "--model-control-mode=explicit"


@pytest.fixture(autouse=True)
def no_choices(monkeypatch):
    for name in ("TRITONE_FAMILIES", *(each.variable for each in families.checkpoints(families.FAMILIES))):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(
        default_repository(), tmp_path / "copy", ignore=shutil.ignore_patterns("__pycache__")
    )


def names(folder):
    return {path.name for path in folder.iterdir()}


def add_own_model(repository, name):
    (repository / name / "1").mkdir(parents=True)
    (repository / name / "1/model.py").write_text("class TritonPythonModel:\n    execute = None\n")
    (repository / name / "config.pbtxt").write_text('backend: "python"')


def parameter(model, name):
    config = text_format.Parse((model / "config.pbtxt").read_text(), ModelConfig())
    return config.parameters[name].string_value


def test_every_model_has_a_family_and_every_family_its_models():
    shipped = set(models_of(families.FAMILIES))
    assert all(families.needed_by([model]) for model in shipped)
    for name, family in families.FAMILIES.items():
        assert {f"{name}_stream", family.engine, *family.small_groups, *family.small_omits} <= shipped


@pytest.mark.parametrize("chosen", MODELS)
def test_a_server_sees_only_the_chosen_families(chosen):
    with selection.selected(default_repository(), families.parse(chosen)) as folder:
        assert names(folder) == MODELS[chosen]
        assert all((model / "config.pbtxt").is_file() for model in folder.iterdir())


@pytest.mark.parametrize("chosen", MODELS)
def test_the_small_profile_loads_and_places_only_them(chosen, tmp_path):
    on = families.parse(chosen)
    loaded = {flag.partition("=")[2] for flag in profiles.small_flags(on) if flag.startswith("--load-model")}
    assert loaded == MODELS[chosen] - {"xtts_latents", "xtts_ensemble"}
    assert names(copy_repository(tmp_path, profiles.small_groups(on), on)) == MODELS[chosen]
    assert ("TRITONE_BART_VLLM" in profiles.small_variables(on)) == ("bart" in on)


def test_xtts_makes_room_for_mimo_unless_its_options_are_given(monkeypatch):
    monkeypatch.delenv("TRITONE_VLLM", raising=False)
    assert profiles.fast_variables(["xtts", "bart"]) == profiles.fast_variables(["mimo"]) == {}
    assert profiles.fast_variables(["xtts", "mimo"]) == {"TRITONE_VLLM": '{"gpu_memory_utilization": 0.15}'}
    monkeypatch.setenv("TRITONE_VLLM", "{}")
    assert profiles.fast_variables(["xtts", "mimo"]) == {}


def test_an_older_copy_is_served_as_it_is_even_with_its_own_bart(tmp_path):
    copy_repository(tmp_path, {})
    for name in ("bart", "briefing"):
        add_own_model(tmp_path, name)
    with selection.selected(tmp_path, ["xtts"]) as folder:
        assert folder == tmp_path


@pytest.mark.parametrize("flags", [[], ["--model-control-mode", "poll"], [EXPLICIT, "--load-model", "*"]])
def test_an_operators_models_come_and_go_beside_a_family_that_is_off(copy, flags):
    add_own_model(copy, "bart_ranker")
    with selection.selected(copy, ["xtts"], flags) as folder:
        assert names(folder) == XTTS | {"bart_ranker"}
        (copy / "bart_ranker").rename(copy / "ranker")
        eventually(lambda: names(folder) == XTTS | {"ranker"}, 30)
    assert not folder.exists() and (copy / "xtts/config.pbtxt").exists()


def test_an_operator_who_names_the_models_can_load_any(copy):
    with selection.selected(copy, ["xtts"], ["--log-verbose", "1", EXPLICIT, "--load-model=xtts"]) as folder:
        assert folder == copy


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
        return launch.checkpoint_variables(argparse.Namespace(**refs), families.needed_by(models))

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
    for model in MODELS[chosen] - XTTS - MIMO:
        assert parameter(tmp_path / model, "bart_model") == "someone/summaries"
    for model in MODELS[chosen] & MIMO - {"mimo_llm"}:
        assert parameter(tmp_path / model, "mimo_tokenizer") == "someone/codes"
    for model in MODELS[chosen] & MIMO - {"mimo_encoder", "mimo_vocoder"}:
        assert parameter(tmp_path / model, "mimo_model") == "XiaomiMiMo/MiMo-Audio-7B-Instruct"


def test_the_default_checkpoints_are_the_published_ones():
    modules = [import_module(f"tritone.{name}.checkpoint") for name in ("bart", "mimo", "mimo.codec")]
    defaults = [option.name(None) for option in families.checkpoints(["bart", "mimo"])]
    assert defaults == [module.PUBLISHED for module in modules]


def test_the_client_alone_exports_every_family(tmp_path):
    blocked = "import sys; sys.modules.update(dict.fromkeys(['torch', 'vllm', 'tokenizers', 'safetensors']))"
    script = f"{blocked}; from tritone_client.cli import main; sys.exit(main())"
    (tmp_path / "model.safetensors").touch()
    flags = [f"--families={','.join(families.FAMILIES)}", "--mimo-model=."]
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


def test_a_gateway_without_xtts_has_only_health(server):
    with gateway_to(server.address.grpc_url, "--families=bart", "--prefix=absent_") as gateway:
        health = httpx.get(f"{gateway.url}/health", trust_env=False)
        speech = httpx.post(gateway.url + SPEECH, json={"input": TEXT}, trust_env=False)
    assert (health.status_code, speech.status_code) == (503, 404)
    assert "bart_stream" in health.text and "--families" in speech.text


def test_a_server_that_loads_every_folder_speaks_and_leaves_the_other_families_off(model_folder):
    with serving(model_folder, only=["*"], lean=True) as server, Client(server.address.grpc_url) as client:
        assert client.speak(TEXT, min_tokens=20, max_tokens=20).seconds == pytest.approx(0.93, abs=0.01)
        for model, variable, call in (
            ("bart", "BART_MODEL", lambda: client.summarize(TEXT)),
            ("briefing", "BART_MODEL", lambda: list(client.brief(TEXT))),
            ("mimo_stream", "MIMO_MODEL", lambda: list(client.stream(TEXT, model="mimo_stream"))),
        ):
            with pytest.raises(NotFound, match=f"{model} is off.* set TRITONE_{variable}"):
                call()
        with_torch = {
            model
            for model in models_of(families.FAMILIES)
            for stub in stubs(server, model)
            if any("libtorch" in mapped.path for mapped in stub.memory_maps())
        }
        assert "xtts_gpt" in with_torch and with_torch <= XTTS


def test_private_ports_are_kept_for_the_server():
    address = Address.private()
    address.check_free()
    with socket.socket() as other, pytest.raises(OSError, match="in use"):
        other.bind((address.host, address.http))


@pytest.mark.long
def test_bart_alone_from_a_polled_copy_summarises_and_recovers(copy, bart_folder):
    flags = ["--families=bart", f"--bart-model={bart_folder}", f"--repository={copy}"]
    with serve(*flags, "--", "--model-control-mode=poll", "--repository-poll-secs=1") as server:
        assert (loaded(server), health(server)) == (BART, 200)
        engine = min(stubs(server, "bart_generator"), key=lambda stub: stub.create_time())
        [summary] = infer(server, "bart", text=article(0))["summary"]
        add_own_model(copy.parent, "ranker")
        (copy.parent / "ranker").rename(copy / "ranker")
        eventually(lambda: loaded(server) == BART | {"ranker"})
        assert stubs(server, "bart_generator") == [engine], "the server's own bytecode must cause no reload"
        engine.kill()
        eventually(lambda: health(server) == 503)
        eventually(lambda: health(server) == 200)
        assert loaded(server) == BART | {"ranker"}
        assert summary and infer(server, "bart", text=article(0))["summary"] == [summary]


@pytest.mark.long
def test_a_drain_finishes_open_summaries(bart_folder):
    text, options = "\n\n".join(map(article, range(60))), {"num_beams": 4, "min_length": 40, "max_length": 40}

    def refuses():
        try:
            client.summarize("")
        except TritoneError as error:
            return isinstance(error, Unavailable) and "shutting down" in str(error)

    def streamed():
        return "".join(piece.text for piece in client.stream_summary(text, **options))

    with (
        serve("--families=bart", f"--bart-model={bart_folder}") as server,
        Client(server.address.grpc_url) as client,
        ThreadPoolExecutor() as threads,
    ):
        expected = client.summarize(text, **options).text
        eventually(lambda: metric(server, "open_requests") == 0)
        calls = [threads.submit(lambda: client.summarize(text, **options).text), threads.submit(streamed)]
        eventually(lambda: metric(server, "open_requests") == 2)
        server.process.send_signal(signal.SIGTERM)
        eventually(refuses, 30)
        assert not any(call.done() for call in calls)
        assert [call.result() for call in calls] == [expected, expected]
        server.process.wait(100)


@pytest.mark.long
def test_both_families_in_the_small_profile(model_folder, bart_folder):
    flags = ["--families=xtts,bart", f"--model={model_folder}", f"--bart-model={bart_folder}"]
    with serve(*flags, "--profile=small") as server, Client(server.address.grpc_url) as client:
        assert loaded(server) == MODELS["xtts,bart"] - {"xtts_latents", "xtts_ensemble"}
        assert health(server) == 200
        assert infer(server, "bart", text=article(0))["summary"][0]
        assert client.speak(TEXT, min_tokens=20, max_tokens=20).seconds == pytest.approx(0.93, abs=0.01)
