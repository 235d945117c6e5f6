"""Servers that have only some of the families on."""

import shutil
import signal
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from support import eventually, infer, metric, serving, stubs
from support.bart import article
from support.gateway import SPEECH, TEXT, gateway_to
from support.serve import MIMO, health, loaded, serve
from tritone import families
from tritone.families.base import shipped_repository
from tritone_client import Client, NotFound, TritoneError, Unavailable

STAGES = ("conditioning", "ensemble", "gpt", "latents", "live", "stream", "text", "vocoder", "voices")
XTTS = {"xtts", *(f"xtts_{stage}" for stage in STAGES)}
BART = {"bart", "bart_stream", "bart_generator"}
MODELS = {"xtts": XTTS, "bart": BART, "xtts,bart": XTTS | BART | {"briefing"}, "mimo": MIMO}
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


def add_own_model(repository, name):
    (repository / name / "1").mkdir(parents=True)
    (repository / name / "1/model.py").write_text("class TritonPythonModel:\n    execute = None\n")
    (repository / name / "config.pbtxt").write_text('backend: "python"')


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
            for model in families.folders(families.installed().values())
            for stub in stubs(server, model)
            if any("libtorch" in mapped.path for mapped in stub.memory_maps())
        }
        assert "xtts_gpt" in with_torch and with_torch <= XTTS


@pytest.mark.long
def test_bart_alone_from_a_polled_copy_summarises_and_recovers(copy, bart_folder):
    flags = ["--families=bart", f"--bart-model={bart_folder}", f"--repository={copy}"]
    with serve(*flags, "--", "--model-control-mode=poll", "--repository-poll-secs=1") as server:
        every = {model.name for model in copy.iterdir()}
        assert (loaded(server), health(server)) == (every, 200)
        with (
            Client(server.address.grpc_url) as client,
            pytest.raises(NotFound, match=r"xtts is off.*--families"),
        ):
            client.speak(TEXT)
        engine = min(stubs(server, "bart_generator"), key=lambda stub: stub.create_time())
        [summary] = infer(server, "bart", text=article(0))["summary"]
        add_own_model(copy.parent, "ranker")
        (copy.parent / "ranker").rename(copy / "ranker")
        eventually(lambda: loaded(server) == every | {"ranker"})
        assert stubs(server, "bart_generator") == [engine], "the server's own bytecode must cause no reload"
        engine.kill()
        eventually(lambda: health(server) == 503)
        eventually(lambda: health(server) == 200)
        assert loaded(server) == every | {"ranker"}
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
