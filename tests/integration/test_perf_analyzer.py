"""`tritone perf-analyzer`, with NVIDIA's own program."""

import json
import re

import pytest

from tritone.cli import main

STAGES = ["xtts", "xtts_ensemble", "xtts_text", "xtts_conditioning", "xtts_gpt", "xtts_latents"]
TARGETS = ["xtts_stream", "xtts_vocoder", *(pytest.param(each, marks=pytest.mark.long) for each in STAGES)]


@pytest.fixture
def analyze(server, tmp_path):
    (texts := tmp_path / "texts.txt").write_text("Good morning.\n\nA café is open.\n", encoding="utf-8")
    given = [f"--url={server.address.grpc_url}", f"--file={texts}", "--tokens-per-character=1"]
    return lambda *flags: main(["perf-analyzer", *given, *flags])


@pytest.mark.parametrize("target", TARGETS)
def test_it_measures(analyze, tmp_path, capfd, target):
    assert analyze(f"--target={target}", f"--inputs={tmp_path}/kept.json", "--", "--request-count=3") == 0
    assert float(re.search(r"throughput: (\S+) infer/sec", capfd.readouterr().out)[1]) > 0
    assert len(json.loads((tmp_path / "kept.json").read_bytes())["data"]) == 2


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--target=team_xtts"], "--prefix"),
        (["--target=xtts_voices"], "can write inputs for xtts, xtts_stream"),
        (["--target=xtts_gpt", "--voice=nobody"], "does not exist"),
        (["--", "--no-such-flag"], "no-such-flag"),
    ],
)
def test_a_mistake_is_named(analyze, capfd, flags, cause):
    assert analyze(*flags) == 1
    assert cause in capfd.readouterr().err
