"""Texts that could cost far more than their size are refused or abandoned, and take little memory."""

import contextlib
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from support import command_of, eventually
from tritone_client import Client, TooLarge, TritoneError

pytestmark = pytest.mark.long

SHORT = {"max_tokens": 4, "seed": 1}
DOTS = {"text": f"a{'.' * 199_000}", "pronunciations": {f"{'.' * 99}x": "b"}}
REFUSED = {
    "dots": DOTS,
    "expansion": {"text": "a " * 350, "pronunciations": {"a": "777777777 " * 20}},
    "paragraphs": {"text": "a\n\n" * 30_000},
    "paragraphs, to the ensemble": {"text": "a\n\n" * 30_000, "model": "xtts_ensemble"},
}


def processes(server):
    triton = psutil.Process(server.process.pid)
    return [triton, *triton.children(recursive=True)]


def neighbour(client):
    """With any language but plain `en`, it goes to the text stage."""
    started = time.monotonic()
    client.speak("Good morning.", language="en-GB", **SHORT)
    return time.monotonic() - started


@pytest.fixture
def bounded(server, client, record_property):
    """The test may raise the server's memory by under 400 MB. A neighbour's waits are only recorded."""
    watched, done = processes(server), threading.Event()

    def memory():
        return sum(process.memory_info().rss for process in watched) / 10**6

    def repeat(measure):
        found = [measure()]
        while not done.wait(0.02):
            found.append(measure())
        return max(found)

    for model in ("xtts", "xtts_ensemble") * 2:  # each instance has answered before
        client.speak("Good morning.", language="en-GB", model=model, **SHORT)
    usual, before = neighbour(client), memory()
    with ThreadPoolExecutor() as threads:
        peak, wait = threads.submit(repeat, memory), threads.submit(repeat, lambda: neighbour(client))
        yield
        done.set()
    figures = (
        f"{peak.result() - before:.0f} MB more; a neighbour took {wait.result():.2f} s, not {usual:.2f} s"
    )
    record_property("cost", figures)
    print(figures)
    assert peak.result() - before < 400


@pytest.mark.parametrize("name", REFUSED)
def test_refused(client, bounded, name):
    with pytest.raises(TooLarge):
        client.speak(**REFUSED[name], **SHORT)


def test_long_texts_stop_when_their_callers_have_gone(server, bounded, record_property):
    stages = [each for each in processes(server)[1:] if any("xtts_text" in word for word in command_of(each))]

    def abandon(_):
        with Client(server.address.grpc_url, timeout=1) as hasty, contextlib.suppress(TritoneError):
            next(iter(hasty.stream("$1 7% " * 160_000, model="xtts_stream", **SHORT)))

    def seconds_worked():
        return sum(sum(each.cpu_times()[:2]) for each in stages)

    def is_idle():
        before = seconds_worked()
        time.sleep(1)
        return seconds_worked() - before < 0.15

    before = seconds_worked()
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(abandon, range(4)))
    eventually(is_idle, 120)
    worked = seconds_worked() - before
    record_property("seconds worked", worked)
    print(f"the stage worked for {worked:.1f} s")
    assert len(stages) == 2 and 0 < worked < 10  # to finish them takes about a minute
