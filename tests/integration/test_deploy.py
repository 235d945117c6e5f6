"""The files for Compose, Prometheus, Grafana and Kubernetes. A test skips if its tool is not on PATH."""

import contextlib
import json
import math
import re
import shutil
import subprocess
import urllib.parse
import urllib.request

import pytest
import yaml

from support import ROOT, eventually, metrics
from support.gateway import FIXED, SPEECH
from tritone.server.address import Address

DEPLOY = ROOT / "deploy"
RULES = DEPLOY / "prometheus-alerts.yml"


def tool(name):
    return shutil.which(name) or pytest.skip(f"{name} is not on PATH")


def queries():
    """The dashboard's, then the autoscaler's."""
    panels = json.loads((DEPLOY / "grafana/dashboards/tritone.json").read_text())["panels"]
    objects = {each["kind"]: each for each in yaml.safe_load_all((DEPLOY / "kubernetes.yaml").read_text())}
    found = [target["expr"] for panel in panels for target in panel["targets"]]
    found += [trigger["metadata"]["query"] for trigger in objects["ScaledObject"]["spec"]["triggers"]]
    return [query.replace("$__rate_interval", "1m") for query in found]


def test_every_metric_that_is_drawn_alerted_or_scaled_on_exists(server, web):
    names = set(re.findall(r"tritone_\w+", " ".join([*queries(), RULES.read_text()])))
    assert {"tritone_queue_depth", "tritone_server_reloads"} <= names
    assert web.get("/health").status_code == 200
    eventually(lambda: 'route="/health"' in web.get("/metrics").text, 10)  # it is counted after its response
    names -= set(re.findall(r"(?m)^\w+", web.get("/metrics").text))
    assert [name for name in names if not metrics(server, name + r"\b")] == []


def test_a_rollout_needs_no_spare_gpu_and_no_pod_serves_before_its_key_exists():
    objects = {each["kind"]: each for each in yaml.safe_load_all((DEPLOY / "kubernetes.yaml").read_text())}
    deployment = objects["Deployment"]["spec"]
    assert deployment["strategy"]["rollingUpdate"] == {"maxSurge": 0, "maxUnavailable": 1}
    [container] = deployment["template"]["spec"]["containers"]
    [key] = (each for each in container["env"] if each["name"] == "TRITONE_API_KEY")
    assert not key["valueFrom"]["secretKeyRef"].get("optional")


@pytest.mark.parametrize(("profile", "name"), [("gpu", "tritone"), ("cpu", "tritone-cpu")])
def test_each_compose_profile_has_one_server_that_prometheus_can_find(profile, name):
    program = tool("docker-compose")
    if subprocess.check_output([program, "version", "--short"]).startswith(b"1."):
        pytest.skip("the file needs Compose 2 or later")
    command = [program, f"--profile={profile}", "--profile=monitoring", "config"]
    services = yaml.safe_load(subprocess.check_output(command, cwd=ROOT))["services"]
    assert services.keys() == {name, "prometheus", "grafana"}
    assert ("deploy" in services[name]) == (profile == "gpu")
    assert "tritone" in [name, *(services[name]["networks"]["default"] or {}).get("aliases", [])]
    for service in services.values():
        assert service["healthcheck"]["test"]
        assert {port["host_ip"] for port in service["ports"]} == {"127.0.0.1"}
        assert all((ROOT / each["source"]).exists() for each in service["volumes"] if each["type"] == "bind")


@pytest.mark.long
def test_prometheus_answers_every_query_from_a_real_server(tmp_path, request):
    program = tool("prometheus")
    server, gateway, web = map(request.getfixturevalue, ("server", "gateway", "web"))
    config = yaml.safe_load((DEPLOY / "prometheus.yml").read_text())
    for job, port in zip(config["scrape_configs"], (server.address.metrics, gateway.port), strict=True):
        job["static_configs"] = [{"targets": [f"127.0.0.1:{port}"], "labels": {"namespace": "tritone"}}]
    shutil.copy(RULES, tmp_path)
    (tmp_path / "prometheus.yml").write_text(yaml.safe_dump(config))
    address = f"127.0.0.1:{Address.private().http}"

    def values(query):
        url = f"http://{address}/api/v1/query?{urllib.parse.urlencode({'query': query})}"
        with contextlib.suppress(OSError), urllib.request.urlopen(url) as response:
            numbers = [float(series["value"][1]) for series in json.load(response)["data"]["result"]]
            return [number for number in numbers if math.isfinite(number)]
        return []

    def speak_and_look():
        assert web.post(SPEECH, json=FIXED | {"input": "Good morning."}).status_code == 200
        return all(values(query) for query in queries())

    flags = ["--config.file=prometheus.yml", "--storage.tsdb.path=data"]  # Debian's build has other defaults
    with subprocess.Popen([program, *flags, f"--web.listen-address={address}"], cwd=tmp_path) as prometheus:
        try:
            eventually(speak_and_look)
            first_audio, _, audio_rate = queries()[:3]
            assert max(values(first_audio)) > 0 and max(values(audio_rate)) > 0
        finally:
            prometheus.terminate()
