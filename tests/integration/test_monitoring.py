"""Health, failures and traces of every family, in a tritonserver that Tritone did not start."""

import collections
import json
import secrets
import shutil
import sys
from pathlib import Path

import httpx
import psutil
import pytest
from websockets.sync.client import connect

from integration.test_cluster import plain_server
from support import eventually, labelled, paused
from support.bart import article
from support.collector import collector
from support.gateway import SPEECH, gateway_to, tell
from tritone.cli import main
from tritone.core.liveness import pid_of
from tritone_client import Client, Unavailable

pytestmark = pytest.mark.long

TEXT, SHORT = "Good morning to you.", {"min_tokens": 24, "max_tokens": 24}
ENTRIES = ("xtts", "xtts_stream", "xtts_live", "xtts_text", "mimo", "mimo_stream", "bart", "bart_stream")
# Triton 2.51 never calls `is_ready`, so this model does, for every request.
TELLS_READINESS = b"""
import triton_python_backend_utils as pb
from tritone.backends.xtts.speech import WholeModel

class TritonPythonModel(WholeModel):
    def execute(self, requests):
        for request in requests:
            answer = pb.InferenceResponse(error=pb.TritonError(f"is_ready gives {self.is_ready()!r}"))
            request.get_response_sender().send(answer, pb.TRITONSERVER_RESPONSE_COMPLETE_FINAL)
"""
OWN_STAGE = b"class TritonPythonModel:\n    def execute(self, requests): ...\n"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, model_folder, bart_folder, mimo_folder):
    repository, engine = tmp_path_factory.mktemp("cluster") / "models", json.dumps({"max_num_seqs": 8})
    flags = [f"--model={model_folder}", f"--bart-model={bart_folder}", "--families=xtts,bart,mimo"]
    flags += [f"--mimo-model={mimo_folder / 'llm'}", f"--mimo-tokenizer={mimo_folder / 'tokenizer'}"]
    flags += ["--prefix=team_", "--gpu=cpu", *(f"--instances={name}=1" for name in (*ENTRIES, "briefing"))]
    flags += [f"--set={name}={engine}" for name in ("vllm", "bart_vllm", "mimo_vllm")]
    assert main(["export", str(repository), *flags]) == 0
    shutil.rmtree(repository / "team_xtts_ensemble")  # or it is unloaded and loaded with its steps
    for config in repository.glob("*/config.pbtxt"):
        config.write_text(
            config.read_text() + 'parameters { key: "stall_seconds" value { string_value: "8" } }'
        )
    (repository / "team_xtts_readiness/1").mkdir(parents=True)
    (repository / "team_xtts_readiness/1/model.py").write_bytes(TELLS_READINESS)
    config = (
        (repository / "team_xtts/config.pbtxt").read_text().replace('"team_xtts"', '"team_xtts_readiness"')
    )
    (repository / "team_xtts_readiness/config.pbtxt").write_text(config)
    with collector() as (url, spans):
        flags = ["--model-control-mode=explicit", "--load-model=*", "--exit-timeout-secs=60"]
        for setting in ("mode=opentelemetry", "level=TIMESTAMPS", "rate=1000000", f"opentelemetry,url={url}"):
            flags += ["--trace-config", setting]
        flags.append("--trace-config=opentelemetry,resource=service.name=speech")
        with (
            plain_server(repository, Path(sys.executable).parent, *flags) as server,
            gateway_to(server.address.grpc_url, "--prefix=team_", "--families=xtts,bart,mimo") as gateway,
            httpx.Client(timeout=120, trust_env=False) as web,
        ):
            server.spans, server.gateway, server.web, server.repository = spans, gateway, web, repository
            assert len(pulses(server.pid)) == 1
            yield server
    assert pulses(server.pid) == []


def pulses(pid):
    return list(Path("/dev/shm").glob(f"tritone-pulses-*-{pid}-*"))


def stub(cluster, model):
    [folder] = pulses(cluster.pid)
    [pulse] = folder.glob(f"team_{model}_0_0-*.pulse")
    return psutil.Process(pid_of(pulse.stem))


def generate(cluster, model, body, trace=None):
    route = "generate_stream" if model.endswith("_stream") or model == "briefing" else "generate"
    url = f"http://127.0.0.1:{cluster.address.http}/v2/models/team_{model}/{route}"
    return cluster.web.post(url, json=body, headers=trace.headers if trace else {})


def speak_live(cluster, trace):
    with connect(cluster.gateway.socket_url, proxy=None, additional_headers=trace.headers) as socket:
        tell(socket, "session.config", language="en", **SHORT)
        tell(socket, "input.text", text=TEXT)
        tell(socket, "input.done")
        while "session.done" not in str(socket.recv(120)):
            pass


def health(cluster):
    """What the gateway gives as the cause, or "" when it is ready."""
    answer = cluster.web.get(f"{cluster.gateway.url}/health")
    assert answer.status_code in (200, 503)
    return answer.json()["error"]["message"] if answer.status_code == 503 else ""


def is_ready(cluster):
    return json.loads(generate(cluster, "xtts_readiness", {"text": ""}).json()["error"].split()[-1].lower())


def reported(cluster, model, stage):
    return labelled(cluster, "stage_ready", model=f"team_{model}", stage=f"team_{stage}")


class Trace:
    def __init__(self):
        self.id, self.caller = secrets.token_hex(16), secrets.token_hex(8)
        self.headers = {"traceparent": f"00-{self.id}-{self.caller}-01"}

    def spans(self, cluster):
        """Tritone's `request` span and its children, once it is known to descend from the caller's."""

        def root():
            own = {span.id: span for span in cluster.spans if span.trace == self.id}
            for span in own.values():
                ancestor = span
                while ancestor.parent in own:
                    ancestor = own[ancestor.parent]
                if span.name == "request" and ancestor.parent == self.caller:
                    return span
            return None

        eventually(root, 60)
        assert sum(span.name == "request" for span in cluster.spans if span.trace == self.id) == 1
        request, children = root(), collections.defaultdict(list)
        for span in cluster.spans:
            if span.parent == request.id:
                assert request.start <= span.start <= span.end <= request.end
                children[span.name].append(span)
        return request, children


SPEECH_SPANS = {"text", "conditioning", "queue", "generation", "vocoding"}


def test_every_family_has_its_spans_under_the_callers_trace(cluster):
    summary = {"text": TEXT, "min_new_tokens": 12, "max_new_tokens": 12}
    cases = {model: ({"text": TEXT} | SHORT, SPEECH_SPANS) for model in ("xtts", "xtts_stream")}
    cases |= {model: ({"text": TEXT} | SHORT, SPEECH_SPANS) for model in ("mimo", "mimo_stream")}
    cases |= {model: (summary, {"text", "queue", "generation"}) for model in ("bart", "bart_stream")}
    cases["briefing"] = {"text": article(3), "max_tokens": 6}, SPEECH_SPANS
    traces, took = {model: Trace() for model in cases}, {}
    assert generate(cluster, "xtts", {"text": TEXT} | SHORT).status_code == 200  # this one is not traced
    for model, (body, _) in cases.items():
        answer = generate(cluster, model, body, traces[model])
        assert answer.status_code == 200 and '"error"' not in answer.text, answer.text[:300]
        took[model] = answer.elapsed.total_seconds()
    for model, (_, names) in cases.items():
        request, children = traces[model].spans(cluster)
        print(
            model,
            took[model],
            request.end - request.start,
            {name: sum(s.end - s.start for s in own) for name, own in children.items()},
        )
        assert children.keys() == names, model
        assert request.attributes == {"tritone.model": f"team_{model}", "tritone.status": "ok"}
        assert request.resource["service.name"] == "speech"
        assert children["queue"][0].end == children["generation"][0].start
        assert int(children["generation"][0].attributes["tritone.tokens"]) > 0
    assert {span.trace for span in cluster.spans} == {trace.id for trace in traces.values()}
    assert "morning" not in repr(cluster.spans)


def test_the_queue_span_holds_the_wait_for_a_slot(cluster):
    """The engine has 8 slots, so some of 12 segments wait until others have been generated."""
    body = {"text": '<break time="1ms"/>'.join([TEXT] * 12)} | SHORT
    trace = Trace()
    assert generate(cluster, "xtts", body, trace).status_code == 200
    _, children = trace.spans(cluster)
    assert len(children["queue"]) == len(children["generation"]) == 12
    waits = sorted(span.end - span.start for span in children["queue"])
    assert waits[0] < min(span.end - span.start for span in children["generation"]) / 2 < waits[-1]


def test_the_gateway_passes_the_trace_on(cluster):
    streamed, whole, live, failed = (Trace() for _ in range(4))
    for trace, more, status in (
        (streamed, {}, 200),
        (whole, {"stream": False}, 200),
        (failed, {"voice": "x"}, 404),
    ):
        body = {"input": TEXT, "language": "en", "response_format": "pcm"} | SHORT | more
        answer = cluster.web.post(cluster.gateway.url + SPEECH, json=body, headers=trace.headers)
        assert answer.status_code == status
    speak_live(cluster, live)
    for trace, model in ((streamed, "xtts_stream"), (whole, "xtts"), (live, "xtts_live")):
        request, children = trace.spans(cluster)
        assert (request.attributes["tritone.model"], children.keys()) == (f"team_{model}", SPEECH_SPANS)
    request, children = failed.spans(cluster)
    assert request.failed and request.attributes["tritone.status"] == "not_found"
    assert children["conditioning"][0].attributes == {"tritone.error": "NotFoundError"}


def test_a_parameter_names_the_trace_too(cluster):
    trace = Trace()
    assert generate(cluster, "xtts", {"text": TEXT, "parameters": trace.headers} | SHORT).status_code == 200
    assert trace.spans(cluster)[1].keys() == SPEECH_SPANS


def test_the_gateway_loses_no_trace(cluster):
    """Triton drops some of the headers that come over gRPC."""
    traces = [Trace() for _ in range(60)]
    for number, trace in enumerate(traces):
        if number % 3:
            body = {"input": TEXT, "language": "en", "stream": number % 3 == 1} | SHORT
            assert cluster.web.post(cluster.gateway.url + SPEECH, json=body, headers=trace.headers).is_success
        else:
            speak_live(cluster, trace)
    for trace in traces:
        assert trace.spans(cluster)[1].keys() == SPEECH_SPANS


def test_an_unloaded_stage_shows_in_health_and_in_the_counts(cluster):
    eventually(
        lambda: not health(cluster) and is_ready(cluster) and reported(cluster, "xtts", "xtts_vocoder")
    )
    before = labelled(cluster, "requests_total", model="team_xtts", status="unavailable")
    ours = (code := cluster.repository / "team_xtts_vocoder/1/model.py").read_bytes()
    cluster.control.unload_model("team_xtts_vocoder")
    try:
        eventually(lambda: not is_ready(cluster) and not reported(cluster, "xtts", "xtts_vocoder"))
        assert "team_xtts_vocoder" in health(cluster)
        asked = generate(cluster, "xtts", {"text": "", "parameters": {"tritone_health": True}})
        assert asked.is_error and "team_xtts_vocoder is not loaded" in asked.text
        assert reported(cluster, "xtts", "xtts_gpt") == reported(cluster, "mimo", "mimo_vocoder") == 1
        with Client(cluster.address.grpc_url, prefix="team_") as client, pytest.raises(Unavailable):
            client.speak(TEXT, **SHORT)
        eventually(
            lambda: labelled(cluster, "requests_total", model="team_xtts", status="unavailable") > before
        )
        assert labelled(cluster, "requests_total", model="team_xtts", status="unavailable") == before + 1

        code.write_bytes(OWN_STAGE)
        cluster.control.load_model("team_xtts_vocoder")
        eventually(lambda: is_ready(cluster) and not health(cluster))  # an operator's own stage has no pulse
        cluster.control.unload_model("team_xtts_vocoder")
        eventually(lambda: "team_xtts_vocoder" in health(cluster))
    finally:
        code.write_bytes(ours)
        cluster.control.load_model("team_xtts_vocoder")
    eventually(lambda: not health(cluster) and is_ready(cluster))


def test_word_times_are_not_needed(cluster):
    cluster.control.unload_model("team_xtts_latents")
    eventually(lambda: not cluster.control.is_model_ready("team_xtts_latents"))
    assert not health(cluster) and is_ready(cluster)


@pytest.mark.parametrize(
    ("entry", "stage"), [("xtts", "xtts_gpt"), ("bart", "bart_generator"), ("mimo", "mimo_encoder")]
)
def test_a_hung_stage_shows_in_health_until_it_goes_on(cluster, entry, stage):
    eventually(lambda: not health(cluster))
    with paused([stub(cluster, stage)]):
        eventually(lambda: f"team_{stage} has hung for" in health(cluster), 30)
        eventually(lambda: not reported(cluster, entry, stage), 10)
        assert is_ready(cluster) == (entry != "xtts")
        assert cluster.control.is_server_ready()  # which is why the gateway does not go by it
    eventually(lambda: not health(cluster) and reported(cluster, entry, stage), 30)


def test_a_hung_entry_model_shows_in_health(cluster):
    with paused([stub(cluster, "xtts_live")]):
        eventually(lambda: "team_xtts_live has hung for" in health(cluster), 30)
    eventually(lambda: not health(cluster), 30)


def test_a_dead_stage_shows_in_health_until_it_is_loaded_again(cluster):
    stub(cluster, "xtts_text").kill()
    eventually(lambda: "team_xtts_text has failed" in health(cluster), 10)
    assert not is_ready(cluster)
    cluster.control.unload_model("team_xtts_text")
    cluster.control.load_model("team_xtts_text")
    eventually(lambda: not health(cluster) and is_ready(cluster))
