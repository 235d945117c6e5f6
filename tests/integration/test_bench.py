import json
import random
from collections import Counter

import pytest

from tritone.cli import main
from tritone.cli.bench import load, segments
from tritone.cli.bench.call import Call
from tritone.cli.bench.gateway_target import Gateway
from tritone.cli.bench.report import summarise
from tritone.cli.bench.workload import Workload, book, mixed, sentences
from tritone.families.mimo import segments as mimo_segments


def test_first_audio_waits_for_80_ms_of_samples():
    figures = summarise([Call(1.0, [(1.01, 0.05), (1.04, 0.05), (1.1, 1.9)], silence=0.25)], 10, 0)
    assert figures["first_audio_ms"]["p50"] == pytest.approx(40)
    assert figures["first_audible_ms"]["p50"] == pytest.approx(290)
    assert figures["times_real_time"] == pytest.approx(20)
    assert figures["stalled"] == 0


@pytest.mark.parametrize(("third_chunk", "stalled"), [(0.59, 0), (0.61, 1)])
def test_a_chunk_that_comes_after_the_player_ran_dry_is_a_stall(third_chunk, stalled):
    assert summarise([Call(0, [(0.1, 0.2), (0.2, 0.3), (third_chunk, 1)])], 10, 0)["stalled"] == stalled


def test_underruns_add_up_and_a_dropped_stream_is_silent_until_it_is_dropped():
    late, dropped = Call(0, [(0, 1), (1.5, 1), (2.75, 1)], kind="sentence"), Call(0, [(1, 2)], kind="book")
    dropped.cancel(10)
    figures = summarise([late, dropped, Call(0, [(0.5, 1)], kind="sentence")], 10, 0)
    assert (figures["stalled"], figures["underrun_seconds"], figures["worst_underrun_seconds"]) == (
        2,
        7.75,
        7,
    )
    assert {kind: own["underrun_seconds"] for kind, own in figures["kinds"].items()} == {
        "sentence": 0.75,
        "book": 7,
    }
    assert figures["kinds"]["book"]["whole_ms"] is None


def test_callers_go_by_their_shares_and_every_kind_has_one():
    workload = Workload("xtts", [], [""], mix=mixed(sentences(), [90, 9, 1], 1000))
    assert Counter(workload.kinds_of(200)) == {"sentence": 180, "paragraph": 18, "book": 2}
    assert Counter(workload.kinds_of(4)) == {"sentence": 2, "paragraph": 1, "book": 1}


def test_tokens_per_character_holds_over_several_segments(client):
    text = book(sentences(), 600)
    audio = client.speak(**Workload("xtts", [text], [""], 0.1).request(random.Random()))
    assert len(audio.segments) > 2
    spoken = sum(segment.end - segment.start for segment in audio.segments)
    assert spoken * 22050 / 1024 == pytest.approx(0.1 * len(text), rel=0.05)


def test_mimo_segments_are_counted_as_it_cuts_them():
    text = book(sentences(), 5000)
    assert segments.count(text, "mimo_stream", "en") == len(mimo_segments.segments(text))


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


@pytest.mark.parametrize(
    ("kind", "model"),
    [(None, "xtts_stream"), (None, "xtts"), ("pcm", "xtts_stream"), ("mp3", "xtts_stream"), ("opus", "xtts")],
)
def test_every_target_counts_the_audio_that_the_client_gets(server, gateway, client, kind, model):
    workload = Workload(model, ["Hello."], ["noise-1"], None, 12, 12, {"language": "en"})
    target = Gateway(gateway.url, kind) if kind else server.address.grpc_url
    calls, _ = load.run(target, workload, load.Load(warmup=0, seconds=0.3))
    expected = client.speak("Hello.", min_tokens=12, max_tokens=12).seconds
    assert calls and not any(call.error for call in calls)
    assert all(
        call.seconds == pytest.approx(expected, abs=0.024 if kind == "mp3" else 0.001) for call in calls
    )


def test_a_mixed_load_through_the_gateway(gateway, tmp_path, capsys):
    flags = ["--mix=1:0:1", "--concurrency=2", "--live", "--max-tokens=4", "--warmup=0.1", "--seconds=2"]
    assert main(["bench", f"--gateway={gateway.url}", *flags, f"--json={tmp_path}/out.json"]) == 0
    assert "\nBooks\n" in capsys.readouterr().out
    figures = json.loads((tmp_path / "out.json").read_bytes())
    assert (figures["format"], list(figures["kinds"])) == ("mp3", ["sentence", "book"])
    assert figures["kinds"]["book"]["requests"] == 1


def test_the_gateways_errors_are_counted_and_named(gateway, capsys):
    assert main(["bench", f"--gateway={gateway.url}", "--voice=nobody", "--seconds=0.3", "--warmup=0.1"]) == 1
    assert "HTTP 404: " in capsys.readouterr().out


@pytest.mark.parametrize(
    ("flag", "message"), [("--format=mp3", "goes with --gateway"), ("--gateway=127.0.0.1:8080", "is a URL")]
)
def test_gateway_flags_are_checked(capsys, flag, message):
    assert main(["bench", flag]) == 1
    assert message in capsys.readouterr().err
