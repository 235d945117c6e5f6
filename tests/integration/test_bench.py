import json
import random

import pytest

from tritone.cli import main
from tritone.cli.bench.call import Call
from tritone.cli.bench.report import summarise
from tritone.cli.bench.workload import Workload, sentences


def test_first_audio_waits_for_80_ms_of_samples():
    figures = summarise([Call(1.0, [(1.01, 0.05), (1.04, 0.05), (1.1, 1.9)], silence=0.25)], 10, 0)
    assert figures["first_audio_ms"]["p50"] == pytest.approx(40)
    assert figures["first_audible_ms"]["p50"] == pytest.approx(290)
    assert figures["times_real_time"] == pytest.approx(20)
    assert figures["stalled"] == 0


@pytest.mark.parametrize(("third_chunk", "stalled"), [(0.59, 0), (0.61, 1)])
def test_a_chunk_that_comes_after_the_player_ran_dry_is_a_stall(third_chunk, stalled):
    assert summarise([Call(0, [(0.1, 0.2), (0.2, 0.3), (third_chunk, 1)])], 10, 0)["stalled"] == stalled


def test_only_audio_that_arrived_in_the_window_counts():
    calls = [
        Call(-2, [(-1, 5), (1, 3)]),
        Call(9, [(9.5, 4), (11, 7)]),
        Call(2, [(3, 100)], error="Unavailable"),
    ]
    figures = summarise(calls, 10, 0)
    assert figures["audio_seconds_per_second"] == pytest.approx(0.7)
    assert (figures["requests"], figures["errors"]) == (1, {"Unavailable": 1})


def test_new_voices_never_repeat_and_lengths_follow_the_text():
    workload, chance = (
        Workload("xtts", sentences(), [], 1.45),
        random.Random(0),
    )
    requests = [workload.request(chance) for _ in range(50)]
    assert len({request["voice"] for request in requests}) == 50
    assert all(r["min_tokens"] == r["max_tokens"] == round(1.45 * len(r["text"])) for r in requests)


@pytest.mark.parametrize(
    "flags",
    [["--concurrency=3", "--processes=2"], ["--rate=6", "--target=xtts", "--new-voices"], ["--live"]],
    ids=" ".join,
)
def test_against_a_server(server, tmp_path, capsys, flags):
    fixed = [
        "--min-tokens=10",
        "--max-tokens=10",
        "--seconds=3",
        "--warmup=0.1",
        f"--json={tmp_path}/out.json",
    ]
    assert main(["bench", f"--url={server.address.grpc_url}", *fixed, *flags]) == 0
    assert "audio seconds per second" in capsys.readouterr().out
    figures = json.loads((tmp_path / "out.json").read_bytes())
    assert figures["requests"] > 0
    assert figures["first_audio_ms"]["p50"] <= figures["whole_ms"]["p50"]


def test_errors_are_counted_and_named(server, capsys):
    assert (
        main(["bench", f"--url={server.address.grpc_url}", "--voice=nobody", "--seconds=1", "--warmup=0.1"])
        == 1
    )
    assert "NotFound: not found: voice 'nobody'" in capsys.readouterr().out
