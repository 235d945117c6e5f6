"""The parts of health, tracing and the gateway's keys and metrics that need no server."""

import asyncio
import os
import time

import numpy as np
import pytest

from support.fakes import engines, until
from tritone.backends import trace_settings
from tritone.core import health, liveness, pulse
from tritone.core.errors import InvalidArgumentError
from tritone.engine.types import Deadline
from tritone.server.gateway import keys
from tritone.server.gateway.metrics import GatewayMetrics
from tritone.server.gateway.settings import Settings
from tritone.serving import tracing


def test_a_hung_instance_counts_until_one_takes_its_place(tmp_path, monkeypatch):
    monkeypatch.setenv(liveness.VARIABLE, str(tmp_path))
    monkeypatch.setattr(liveness, "faulthandler", type("Unused", (), {"enable": id, "register": slice}))
    monkeypatch.setattr(pulse, "_BEAT_SECONDS", 1000)

    def load(pid, device, age=0):
        with monkeypatch.context() as patch:
            patch.setattr(os, "getpid", lambda: pid)
            patch.setattr(time, "monotonic_ns", lambda now=time.monotonic_ns(): now - age * 10**9)  # noqa: B008
            (lock := liveness.InstanceLock("gpt_0", "gpt", device)).acquire()
        return lock

    def fault():
        return health.faults(tmp_path, ["gpt", "absent"], 20)

    locks = [load(1, device=0, age=30), load(2, device=1)]
    assert fault()["gpt"].startswith("has hung for 3")
    locks.append(load(3, device=0))
    assert fault() == {"gpt": ""}
    locks[1].abandon()
    assert fault() == {"gpt": "has failed"}
    for lock in locks:
        lock.release()
    assert fault() == {}


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--log-verbose=1", None),
        ("--trace-config mode=triton --trace-config triton,file=mode=opentelemetry", None),
        ("--trace-config=mode=opentelemetry", (None, "triton-inference-server")),
        (
            "--trace-config mode=opentelemetry --trace-config=opentelemetry,url=otel:4318/v1/traces?a=b "
            "--trace-config opentelemetry,resource=service.name=speech",
            ("http://otel:4318/v1/traces?a=b", "speech"),
        ),
    ],
)
def test_spans_go_where_tritons_own_do(flags, expected):
    found = trace_settings.of_flags(["tritonserver", *flags.split(), ""])
    assert (found and (found.url, found.resource["service.name"])) == expected


class Spans(list):
    def add(self, name, start, end, **attributes):
        self.append((name, attributes))


async def test_only_a_traced_job_has_spans_and_one_that_is_cancelled_says_so():
    async with engines() as (client, _, _):

        def start(length):
            return client.start({"lengths": np.int32([length])}, [Deadline(0, live=True)])[0]

        plain = start(3)
        tracing.current.set(spans := Spans())
        short, endless = start(3), start(10**9)
        await until(lambda: plain.finished and short.finished and endless.tokens)
        client.release(endless)
        await asyncio.sleep(0)
    assert spans == [
        *[("queue", {}), ("generation", {"tokens": 3})],
        *[("queue", {}), ("generation", {"tokens": endless.tokens, "error": "unfinished"})],
    ]
    assert short.ids().tolist() == plain.ids().tolist() == [2, 1, 0]


def test_forked_workers_add_up_and_a_histogram_is_cumulative():
    metrics = GatewayMetrics(2, ["a"])
    for slot, seconds in ((0, 0.1), (1, 7), (0, 9999)):
        if not (pid := os.fork()):
            metrics.start_worker(slot)
            metrics.add_request("/tts", 200, seconds, None)
            os._exit(metrics.try_open("a", 2))
        assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == (seconds != 9999)
    metrics.end_worker(1)
    figures = dict(
        line.removeprefix("tritone_gateway_").rsplit(" ", 1) for line in metrics.text().splitlines()
    )
    buckets = [
        f'request_duration_seconds_bucket{{route="/tts",le="{le}"}}' for le in (0.05, 0.1, 10, 1800, "+Inf")
    ]
    names = [
        *buckets,
        'requests_total{route="/tts",status="200"}',
        'open_requests{key="a"}',
        'refusals_total{key="a"}',
    ]
    assert [float(figures[name]) for name in names] == [0, 1, 2, 2, 3, 3, 1, 1]


def test_a_file_of_keys_as_notepad_saves_it(tmp_path):
    (file := tmp_path / "keys").write_text('\ufeff[ana]\r\nkey = " s3cret "\r\nmax_requests = 2\r\n', "utf-8")
    assert keys.load("other", str(file)) == {
        keys.digest(b"other"): keys.Key("default", "other", None, True),
        keys.digest(b"s3cret"): keys.Key("ana", "s3cret", 2, False),
    }


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "No such file"),
        ("", "from 1 to 1,000 keys"),
        ("[a]\nkey = s3cret", "line 2"),
        ('s3cret = "a"', r"\[NAME\]"),
        ('["a b"]\nkey = "s3cret"', "the name 'a b'"),
        ('[a]\nkey = ""', "a needs key"),
        ('[a]\nkey = "s3cret"\nmax_request = 1', "can have only key, max_requests"),
        ('[a]\nkey = "s3cret"\nmax_requests = 0', "from 1"),
        ('[a]\nkey = "s3cret"\nall_metrics = "no"', "true or false"),
        ('[a]\nkey = "s3cret"\n[b]\nkey = "s3cret"', "a and b have the same key"),
        ('[default]\nkey = "s3cret"', "TRITONE_API_KEY's"),
        ('[a]\nkey = "s3cret"'.encode("utf-16"), "UTF-8"),
    ],
)
def test_a_bad_file_of_keys_is_refused_by_its_cause(tmp_path, text, cause):
    if text is not None:
        (tmp_path / "keys").write_bytes(text if isinstance(text, bytes) else text.encode())
    with pytest.raises(InvalidArgumentError, match=cause) as refusal:
        Settings("", key="other", keys_file=str(tmp_path / "keys"))
    assert "s3cret" not in str(refusal.value)


def test_a_log_that_cannot_be_written_is_refused_at_the_start(tmp_path):
    with pytest.raises(InvalidArgumentError, match=r"TRITONE_API_LOG.*No such file"):
        Settings("", log=str(tmp_path / "absent/log"))
