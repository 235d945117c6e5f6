"""Telling a hang from slow work, and what is done about a failure."""

import contextlib
import http.server
import os
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

from support import eventually
from tritone.core import liveness, pulse
from tritone.server import incidents, watchdog
from tritone.server.reload import MOST_RELOADS, Reloader
from tritone.server.watchdog import Failure, Probe, Watchdog


@pytest.fixture
def monitor(tmp_path):
    return liveness.LivenessMonitor(tmp_path)


@pytest.fixture
def child(tmp_path):
    """Starts an instance of the model `stage`, which then runs some code."""
    with contextlib.ExitStack() as stack:

        def start(code):
            script = "from tritone.core import liveness, pulse; import ctypes, os, time\n"
            script += "pulse._BEAT_SECONDS = 0.01; lock = liveness.InstanceLock('stage_0', 'stage')\n"
            script += f"lock.acquire(); print(flush=True)\n{code}\ntime.sleep(600)"
            variables = os.environ | {liveness.VARIABLE: str(tmp_path)}
            command = [sys.executable, "-c", script]
            process = stack.enter_context(subprocess.Popen(command, env=variables, stdout=subprocess.PIPE))
            stack.callback(process.kill)
            process.stdout.readline()
            return process

        yield start


class Readings:
    """A monitor whose readings a test sets."""

    def __init__(self, **readings):
        self.given = readings

    def dead(self):
        return []

    def readings(self):
        return self.given


def reading(beats=0, progress=0, open_direct=0, last_direct=0, model="stage"):
    return pulse.Reading(beats, progress, open_direct, last_direct, model)


def tick(dog, seconds=1):
    """One check, that long after the last."""
    dog._checked -= seconds
    return dog.check()


@pytest.mark.parametrize(
    ("code", "beats"),
    [
        ("", True),
        ("with lock.pulse.work():\n while True: pass", True),
        ("with lock.pulse.work(): time.sleep(600)", False),
        ("lock.pulse.on_cpu = False\nwith lock.pulse.work():\n while True: pass", False),  # as CUDA waits
        ("lock.pulse.on_cpu = False\nwhile True:\n with lock.pulse.work(): time.sleep(0.003)", True),
        ("lock.pulse.ping = lambda answer: None", False),  # its event loop is blocked
    ],
)
def test_the_beat_stops_only_when_something_is_stuck(child, monitor, code, beats):
    name = f"stage_0-{child(code).pid}"

    def rises():
        before = monitor.readings()[name].beats
        time.sleep(0.3)
        return monitor.readings()[name].beats > before

    eventually(lambda: [rises(), rises()] == [beats] * 2, 20)


def test_silence_is_a_hang_but_a_pause_of_the_whole_machine_is_not():
    monitor = Readings(a=reading(), b=reading())
    dog = Watchdog(monitor, os.getpid(), 10, [], ("127.0.0.1", 0))
    assert [tick(dog), tick(dog, 1000)] == [None, None]
    failures = []
    for beat in range(10):
        monitor.given["b"] = reading(beat + 1)
        failures.append(tick(dog))
    assert failures == [None] * 9 + [Failure("a has hung for 10 s", ["a"])]


def test_a_stage_that_waits_for_a_hung_tritonserver_is_not_blamed(monkeypatch):
    monkeypatch.setattr(watchdog, "_LIVE_SECONDS", 0.1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        dog = Watchdog(Readings(a=reading()), os.getpid(), 10, [], silent.getsockname())
        failures = [tick(dog) for _ in range(12)]
    assert failures == [None] * 11 + [Failure("tritonserver has not answered, and has held up a for 10 s")]


@pytest.mark.parametrize(
    ("code", "cause", "trace"),
    [
        ("def crash(): ctypes.string_at(0)\ncrash()", "was ended by signal 11", "in crash"),
        ("lock.abandon('Traceback: no memory')", "has failed", "no memory"),
    ],
)
def test_a_death_comes_with_its_cause_and_backtrace(child, monitor, code, cause, trace):
    name = f"stage_0-{child(code).pid}"
    eventually(monitor.dead)
    dog = Watchdog(monitor, os.getpid(), 10, [], ("127.0.0.1", 0))
    eventually(lambda: dog.check() == Failure(f"{name} {cause}", [name]), 20)
    assert trace in monitor.backtraces([name])[name]


def test_a_hung_instance_says_where_it_is(child, monitor):
    process = child("def stuck(): print(flush=True); time.sleep(600)\nstuck()")
    process.stdout.readline()
    name = f"stage_0-{process.pid}"
    eventually(lambda: "in stuck" in monitor.backtraces([name])[name], 20)


@pytest.mark.parametrize(
    ("code", "hangs"),
    [
        ("libc = ctypes.CDLL(None); libc.signal(6, libc.pause); libc.abort()", True),
        ("import signal; signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())", False),
    ],
)
def test_a_process_that_stays_in_a_fatal_signals_handler(child, code, hangs):
    process = child(code)
    status = Path(f"/proc/{process.pid}/status")
    eventually(lambda: "SigBlk:\t" + "0" * 16 not in status.read_text())
    dog = Watchdog(Readings(), process.pid, 60, [], ("127.0.0.1", 0))
    failures = [tick(dog) for _ in range(2 * watchdog._HANDLER_SECONDS)]
    assert not any(failures[:-1]) and bool(failures[-1]) == hangs


@pytest.mark.parametrize(("answers", "works", "hangs"), [(1, 0, False), (0, 0, True), (0, 1, False)])
def test_an_idle_family_is_probed_and_a_busy_one_may_keep_the_probe_waiting(answers, works, hangs):
    paths, released = [], threading.Event()

    class Triton(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            paths.append(self.path)
            if answers or released.wait():
                self.send_error(400)

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Triton) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        monitor, failures = Readings(), []
        dog = Watchdog(monitor, os.getpid(), 8, [Probe("tts", {}, ["stage"])], server.server_address)
        for number in range(20):
            monitor.given = {
                "own": reading(number, works * number * bool(dog._sent)),
                "other": reading(number, number, model="other"),
            }
            failures.append(tick(dog))
            for probe in dog._sent.values() if answers else ():
                probe.join()
        eventually(lambda: paths)
        released.set()
        server.shutdown()
    assert set(paths) == {"/v2/models/tts/generate"} and (len(paths) > 1) == bool(answers)
    assert failures[-1] == (Failure("tts has not answered for 8 s") if hangs else None)


@pytest.mark.parametrize(
    ("sibling", "failed", "reloads", "expected"),
    [
        ({}, ["a"], 0, "stage"),
        ({"last_direct": -61}, ["a"], MOST_RELOADS - 1, "stage"),
        ({"last_direct": -5}, ["a"], 0, None),
        ({"open_direct": 1}, ["a"], 0, None),
        ({"model": "other", "open_direct": 1}, ["a"], 0, "stage"),
        ({"model": "other"}, ["a", "b"], 0, None),
        ({}, [], 0, None),
        ({}, ["a"], MOST_RELOADS, None),
    ],
)
def test_a_model_is_reloaded_alone_only_if_no_caller_would_hang(tmp_path, sibling, failed, reloads, expected):
    (tmp_path / "stage").mkdir()
    sibling = {
        key: value + time.monotonic() if key == "last_direct" else value for key, value in sibling.items()
    }
    reloader = Reloader(tmp_path, None, Readings(a=reading(), b=reading(**sibling)))
    reloader.reloads = reloads
    assert reloader.model_for(failed) == expected


def test_counts_outlast_a_restart(monitor, tmp_path, monkeypatch):
    monkeypatch.setenv(liveness.VARIABLE, str(tmp_path))
    assert [monitor.count("restarts"), monitor.clear(), monitor.count("restarts")] == [1, None, 2]
    assert list(map(liveness.InstanceLock("a").count, ["restarts", "reloads"])) == [2, 0]


def test_a_report_has_the_logs_end_and_old_ones_go(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("TRITONE_HOME", str(tmp_path))
    (folder := tmp_path / "incidents").mkdir()
    for number in range(120):
        (folder / f"1999{number:03}.log").touch()
    tail, lines = (
        incidents.LogTail(tmp_path / "log", append=False),
        b"first\n" + b"\xff later\n" * 999 + b"last",
    )
    with tail.pipe as pipe:
        pipe.write(lines)
    eventually(lambda: tail.text().endswith("last"))
    tail.finish()
    incidents.report("a has failed", "restarting", {"a": "line 7\n", "b": ""}, tail.text())
    *older, newest = sorted(folder.iterdir())
    text = newest.read_text(encoding="utf-8")
    assert text.startswith("a has failed\nrestarting\n\n## Backtrace of a\nline 7\n") and text.endswith(
        "last"
    )
    assert "first" not in text and (tmp_path / "log").read_bytes() == lines
    assert len(older) == 99 and str(newest) in capsys.readouterr().err


def test_a_report_that_cannot_be_saved_is_printed(tmp_path, monkeypatch, capsys):
    (tmp_path / "incidents").touch()
    monkeypatch.setenv("TRITONE_HOME", str(tmp_path))
    incidents.report("a has failed", "restarting", {"a": "line 7\n"}, "")
    assert "line 7" in capsys.readouterr().err
