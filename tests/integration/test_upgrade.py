"""The commands of docs/upgrading.md, under traffic, in a tritonserver that knows nothing of Tritone."""

import contextlib
import json
import os
import re
import shlex
import signal
import subprocess
import sys
import threading
import time
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest
from websockets.sync.client import connect

from integration.test_cluster import plain_server
from random_weights import xtts as random_weights
from support import ROOT, eventually, joined, recording, snr
from support.gateway import SPEECH, gateway_to, pcm
from tritone.cli import main
from tritone_client import Client

pytestmark = pytest.mark.long

BLUE, GREEN = "blue_", "green_"
PIECES = ["Good morning to you.\n\nAnd ", "good night."]
TEXT = "".join(PIECES)
SAME = {"temperature": 0, "min_tokens": 8, "max_tokens": 8, "language": "en"}
ALIKE = 40  # dB
SMALL = ["--gpu=cpu", '--set=vllm={"max_num_seqs": 16}']
SMALL += [f"--instances={name}=1" for name in ("xtts", "xtts_stream", "xtts_live", "xtts_text")]
PAGE = (ROOT / "docs/upgrading.md").read_text("utf-8")
STEPS = dict(re.findall(r"(?s)### \d\. (\w+)\n.*?```sh\n(.*?)```", PAGE))


class Operator:
    """Types the page's commands, with this test's paths and ports."""

    def __init__(self, folder, address, checkpoint):
        self._folder = folder
        self._ours = {
            " /models": f" {folder}/models",
            "/checkpoints/new": shlex.join([str(checkpoint), *SMALL]),
            "localhost:8000": f"127.0.0.1:{address.http}",
            "localhost:8001": address.grpc_url,
            "localhost:8002": f"127.0.0.1:{address.metrics}",
        }

    @contextlib.contextmanager
    def running(self, step, old, new):
        script = STEPS[step]
        for theirs, ours in self._ours.items():
            script = script.replace(theirs, ours)
        variables = {"PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin", "OLD": old, "NEW": new}
        with subprocess.Popen(
            ["bash", "-ec", script],
            cwd=self._folder,
            env=variables | {"HOME": str(self._folder)},
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
        ) as process:
            try:
                yield process
            finally:
                if process.poll() is None:
                    os.killpg(process.pid, signal.SIGKILL)

    def run(self, step, old, new):
        with self.running(step, old, new) as process:
            output = process.communicate()[0]
        print(time.strftime("%X"), step, new)
        assert process.returncode == 0, step
        return output


def on_socket(socket, pieces):
    socket.send(json.dumps({"type": "session.config", "response_format": "pcm", "voice": "Ada", **SAME}))
    for piece in pieces:
        socket.send(json.dumps({"type": "input.text", "text": piece}))
    socket.send(json.dumps({"type": "input.done"}))
    audio = b""
    while isinstance(message := socket.recv(200), bytes) or json.loads(message)["type"] != "session.done":
        assert isinstance(message, bytes) or json.loads(message)["type"] != "error", message
        audio += message if isinstance(message, bytes) else b""
    return pcm(audio)


def over_http(web, **fields):
    response = web.post(
        SPEECH, json={"input": TEXT, "voice": "Ada", "response_format": "pcm"} | SAME | fields
    )
    assert response.status_code == 200, response.text
    return pcm(response.content)


class Traffic:
    """Callers who never stop. One failure ends the test."""

    def __init__(self, calls):
        self.heard = {name: [] for name in calls}
        self._calls, self._done = calls, threading.Event()
        self._threads = ThreadPoolExecutor(len(calls))

    def __enter__(self):
        self._callers = [self._threads.submit(self._call, name) for name in self._calls]
        return self

    def __exit__(self, *_):
        self._done.set()
        self._threads.shutdown()
        self._check()

    def next_of_each(self):
        """A speech of each kind that began after this call."""
        later = {name: len(speeches) + 1 for name, speeches in self.heard.items()}
        eventually(lambda: self._check() or all(len(self.heard[name]) > later[name] for name in later), 200)
        return [self.heard[name][later[name]] for name in later]

    def _call(self, name):
        while not self._done.wait(0.5):
            self.heard[name].append(self._calls[name]())

    def _check(self):
        for caller in self._callers:
            if caller.done():
                caller.result()


def test_a_checkpoint_is_replaced_and_brought_back_under_traffic(tmp_path, model_folder):
    def current():
        """A caller of Triton itself, who switches with the gateway."""
        return clients[tomllib.loads(file.read_text())["xtts"].removesuffix("xtts")]

    def speaker(audio):
        [prefix] = (prefix for prefix in expected if snr(audio, expected[prefix]) > ALIKE)
        return prefix

    def switch(old, new):
        operator.run("Switch", old, new)
        time.sleep(1)
        assert set(map(speaker, traffic.next_of_each())) == {new}

    def retire(old, new):
        """Two live speeches begin before the switch, and end only once they have held up the drain."""

        def pieces():
            yield PIECES[0]
            go_on.wait(200)
            yield PIECES[1]

        def open_speeches():
            page = web.get(f"http://127.0.0.1:{server.address.metrics}/metrics").text
            return sum(map(float, re.findall(rf'(?m)^tritone_live_streams.*"{old}xtts_live".* (\S+)$', page)))

        go_on = threading.Event()
        with connect(gateway.socket_url, proxy=None) as socket, ThreadPoolExecutor(2) as threads:
            try:
                held = [
                    threads.submit(on_socket, socket, pieces()),
                    threads.submit(lambda: joined(clients[old].stream(pieces(), **ada))),
                ]
                eventually(lambda: open_speeches() >= 2)
                traffic.next_of_each()
                switch(old, new)
                with operator.running("Drain", old, new) as drain:
                    with pytest.raises(subprocess.TimeoutExpired):
                        drain.wait(12)
                    go_on.set()
                    assert drain.wait(120) == 0
            finally:
                go_on.set()
            operator.run("Unload", old, new)
            assert [speaker(each.result()) for each in held] == [old, old]
            eventually(lambda: loaded() == {new})
            assert speaker(on_socket(socket, PIECES)) == new
        assert set(map(speaker, traffic.next_of_each())) == {new}
        assert web.get("/health").status_code == 200

    def loaded():
        models = server.control.get_model_repository_index().models
        return {model.name.partition("xtts")[0] for model in models if model.state != "UNAVAILABLE"}

    def tritone(prefix, *arguments):
        assert main([*map(str, arguments), f"--url={server.address.grpc_url}", f"--prefix={prefix}"]) == 0

    random_weights.write(tmp_path / "new", random_weights.SMALL, stop_bias=1.0, seed=1)
    assert main(["export", f"{tmp_path}/models", f"--prefix={BLUE}", f"--model={model_folder}", *SMALL]) == 0
    (file := tmp_path / "models.toml").write_text(f'xtts = "{BLUE}xtts"\n')
    (voice := tmp_path / "voice.wav").write_bytes(recording())
    ada, flags = SAME | {"voice": "Ada"}, ["--model-control-mode=explicit", "--load-model=*"]
    with (
        plain_server(tmp_path / "models", Path(sys.executable).parent, *flags) as server,
        gateway_to(server.address.grpc_url, f"--models={file}") as gateway,
        httpx.Client(base_url=gateway.url, timeout=200, trust_env=False) as web,
        connect(gateway.socket_url, proxy=None) as kept_open,
        Client(server.address.grpc_url, prefix=BLUE, timeout=200) as blue,
        Client(server.address.grpc_url, prefix=GREEN, timeout=200) as green,
    ):
        clients, operator = {BLUE: blue, GREEN: green}, Operator(tmp_path, server.address, tmp_path / "new")
        tritone(BLUE, "voices", "add", "Ada", voice)
        tritone(BLUE, "voices", "add", "Private", voice, "--no-keep-audio")
        expected = {BLUE: blue.speak(TEXT, voice=voice, **SAME).samples}
        calls = {
            "whole": lambda: current().speak(TEXT, **ada).samples,
            "streamed": lambda: joined(current().stream(TEXT, **ada)),
            "live": lambda: joined(current().stream(iter(PIECES), **ada)),
            "gateway whole": lambda: over_http(web, stream=False),
            "gateway streamed": lambda: over_http(web, model="tts-1"),
            "gateway live": lambda: on_socket(kept_open, PIECES),
        }
        with Traffic(calls) as traffic:
            operator.run("Export", BLUE, GREEN)
            operator.run("Load", BLUE, GREEN)
            assert operator.run("Check", BLUE, GREEN) == "Private\n"
            tritone(GREEN, "voices", "add", "Private", voice, "--no-keep-audio")
            expected[GREEN] = green.speak(TEXT, voice=voice, **SAME).samples
            mixed = green.speak(TEXT, voice=blue.clone("Ada"), **SAME).samples
            assert max(snr(mixed, each) for each in expected.values()) < ALIKE  # so `speaker` would tell

            with file.open("a") as lines:
                lines.write(f'next = "{GREEN}xtts"\n')
            time.sleep(1)
            both = (over_http(web, model=model, voice="Private") for model in ("xtts", "next"))
            assert list(map(speaker, both)) == [BLUE, GREEN]

            switch(BLUE, GREEN)
            switch(GREEN, BLUE)
            retire(BLUE, GREEN)
            green.add_voice("Newcomer", voice)
            operator.run("Load", GREEN, BLUE)
            retire(GREEN, BLUE)
        for name in ("Newcomer", "Private"):
            assert speaker(over_http(web, voice=name)) == BLUE
            tritone(BLUE, "voices", "remove", name)
        tritone(BLUE, "bench", "--seconds=2", "--warmup=0.1", "--max-tokens=8", "--word-timestamps")
    assert len(list(tmp_path.glob("home/**/voices/*"))) == 1
    for name, speeches in traffic.heard.items():
        order = "".join(speaker(each)[0] for each in speeches)
        assert re.fullmatch("b+g+b+g+b+", order), name
        print(name, len(speeches))
