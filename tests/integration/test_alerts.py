"""Prometheus's own `promtool` checks the shipped configuration, and runs each alert on made-up series."""

import re
import shutil
import subprocess

import pytest
import yaml

from support import ROOT

RULES = ROOT / "deploy/prometheus-alerts.yml"
PROMTOOL = shutil.which("promtool")
RISING, STILL = "0+60x20", "0x20"  # a sample a minute


def first_audio(quick):
    counts = {"1": f"0+{quick}x20", "2.5": "0+100x20", "+Inf": "0+100x20"}
    return {
        f'tritone_first_audio_seconds_bucket{{model="xtts_stream",le="{le}"}}': counts[le] for le in counts
    }


def requests(metric, fine, other):
    return {f"{metric}{{{fine}}}": RISING, f"{metric}{{{other}}}": "0+6x20"}


# For each alert, series on which it fires, and series on which it must not.
CASES = {
    "TritoneDown": (
        {'up{job="tritone-gateway"}': STILL},
        {'up{job="tritone"}': "1x20", 'up{job="x"}': STILL},
    ),
    "TritoneStageNotReady": (
        {'tritone_stage_ready{stage="a",pid="1"}': "1x20", 'tritone_stage_ready{stage="a",pid="2"}': STILL},
        {'tritone_stage_ready{stage="a"}': "1x20"},
    ),
    "TritoneRequestsFailing": (
        requests("tritone_requests_total", 'status="ok"', 'status="unavailable"'),
        requests("tritone_requests_total", 'status="ok"', 'status="invalid_argument"'),
    ),
    "TritoneGatewayFailing": (
        requests("tritone_gateway_requests_total", 'status="200"', 'status="503"'),
        requests("tritone_gateway_requests_total", 'status="200"', 'status="503",route="/health"'),
    ),
    "TritoneOverloaded": (
        {'tritone_refusals_total{reason="busy"}': RISING},
        {'tritone_refusals_total{reason="too_large"}': RISING},
    ),
    "TritoneSlowFirstAudio": (first_audio(90), first_audio(99)),
    "TritoneRecovered": (
        {
            **{f'tritone_server_{name}{{pid="1"}}': "0x9 stale" for name in ("restarts", "reloads")},
            'tritone_server_restarts{pid="2"}': "_x12 1x8",
            'tritone_server_reloads{pid="2"}': "_x12 0x8",
        },
        {"tritone_server_restarts": "3x20", "tritone_server_reloads": "1x20"},
    ),
    "TritoneKeyAtItsLimit": (
        {"tritone_gateway_refusals_total": RISING},
        {"tritone_gateway_refusals_total": "5x20"},
    ),
}


def test_every_alert_has_a_case_and_is_documented():
    names = [rule["alert"] for rule in yaml.safe_load(RULES.read_text())["groups"][0]["rules"]]
    assert names == list(CASES) == re.findall(r"`(Tritone\w+)`", (ROOT / "docs/monitoring.md").read_text())


@pytest.mark.skipif(not PROMTOOL, reason="promtool is not on PATH")
def test_each_alert_fires_on_its_fault_alone(tmp_path):
    subprocess.run([PROMTOOL, "check", "config", ROOT / "deploy/prometheus.yml"], check=True)
    tests = [
        {
            "interval": "1m",
            "input_series": [{"series": name, "values": values} for name, values in series.items()],
            "promql_expr_test": [
                {
                    "expr": 'count by (alertname) (ALERTS{alertstate="firing"})',
                    "eval_time": "19m",
                    "exp_samples": [{"labels": f'{{alertname="{alert}"}}', "value": 1}] * fires,
                }
            ],
        }
        for alert, pair in CASES.items()
        for fires, series in zip((True, False), pair, strict=True)
    ]
    (tmp_path / "cases.yml").write_text(yaml.safe_dump({"rule_files": [str(RULES)], "tests": tests}))
    subprocess.run([PROMTOOL, "test", "rules", tmp_path / "cases.yml"], check=True)
