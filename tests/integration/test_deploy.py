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

from support import GREEDY, ROOT, eventually, metrics
from tritone.server.address import Address

DEPLOY = ROOT / "deploy"


def tool(name):
    return shutil.which(name) or pytest.skip(f"{name} is not on PATH")


def queries():
    """The dashboard's, then the autoscaler's."""
    panels = json.loads((DEPLOY / "grafana/dashboards/tritone.json").read_text())["panels"]
    objects = {each["kind"]: each for each in yaml.safe_load_all((DEPLOY / "kubernetes.yaml").read_text())}
    found = [target["expr"] for panel in panels for target in panel["targets"]]
    found += [trigger["metadata"]["query"] for trigger in objects["ScaledObject"]["spec"]["triggers"]]
    return [query.replace("$__rate_interval", "1m") for query in found]


def test_the_server_has_every_metric_that_is_drawn_or_scaled_on(server):
    names = set(re.findall(r"tritone_\w+", " ".join(queries())))
    assert "tritone_queue_depth" in names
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
    command = [tool("docker-compose"), f"--profile={profile}", "--profile=monitoring", "config"]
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
    server, client = request.getfixturevalue("server"), request.getfixturevalue("client")
    config = yaml.safe_load((DEPLOY / "prometheus.yml").read_text())
    config["scrape_configs"][0]["static_configs"] = [
        {"targets": [f"127.0.0.1:{server.address.metrics}"], "labels": {"namespace": "tritone"}}
    ]
    (tmp_path / "prometheus.yml").write_text(yaml.safe_dump(config))
    address = f"127.0.0.1:{Address.private().http}"

    def values(query):
        url = f"http://{address}/api/v1/query?{urllib.parse.urlencode({'query': query})}"
        with contextlib.suppress(OSError), urllib.request.urlopen(url) as response:
            numbers = [float(series["value"][1]) for series in json.load(response)["data"]["result"]]
            return [number for number in numbers if math.isfinite(number)]
        return []

    def speak_and_look():
        list(client.stream("Good morning.", max_tokens=24, **GREEDY))
        return all(values(query) for query in queries())

    with subprocess.Popen([program, f"--web.listen-address={address}"], cwd=tmp_path) as prometheus:
        try:
            eventually(speak_and_look)
            first_audio, _, audio_rate = queries()[:3]
            assert max(values(first_audio)) > 0 and max(values(audio_rate)) > 0
        finally:
            prometheus.terminate()
