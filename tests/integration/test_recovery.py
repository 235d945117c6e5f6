"""`tritone serve` on a bad day: processes that pause, hang or die, and too little shared memory."""

import asyncio
import collections
import contextlib
import random
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from support import ask, command_of, eventually, joined, metrics, paused, snr
from support.bart import article
from support.serve import serve
from tritone.core.home import home
from tritone_client import AsyncClient, Client, Unavailable

pytestmark = pytest.mark.long

TEXT, SETTINGS = "The line goes on.", {"min_tokens": 30, "max_tokens": 30, "temperature": 0}
HANG_SECONDS = 20
ENGINE = '{"max_num_seqs": 32, "gpu_memory_utilization": 0.1}'


@pytest.fixture(scope="module")
def variables(tmp_path_factory):
    (folder := tmp_path_factory.mktemp("home")).joinpath("tritonserver").symlink_to(home() / "tritonserver")
    (home() / "tritonserver").mkdir(parents=True, exist_ok=True)
    limits = {"TRITONE_HANG_SECONDS": str(HANG_SECONDS), "TRITONE_VLLM": ENGINE}
    return limits | {"TRITONE_HOME": str(folder)}


@pytest.fixture(scope="module")
def served(model_folder, bart_folder, variables):
    flags = ["--families=xtts,bart", f"--model={model_folder}", f"--bart-model={bart_folder}"]
    with serve(*flags, variables=variables) as server, Client(server.address.grpc_url, timeout=200) as client:
        server.client, server.expected = client, client.speak(TEXT, **SETTINGS).samples
        server.incidents = Path(variables["TRITONE_HOME"], "incidents")
        yield server


def triton(server):
    children = psutil.Process(server.process.pid).children()
    [process] = (each for each in children if any("--model-repository" in word for word in command_of(each)))
    return process


def alive(server, model=None):
    """Triton leaves a dead stub as a zombie, which has no command line."""
    ending = f"/{model}/1/model.py" if model else "/model.py"
    children = triton(server).children(recursive=True)
    return [child for child in children if any(word.endswith(ending) for word in command_of(child))]


def last_report(server):
    return max(server.incidents.iterdir()).read_text(encoding="utf-8")


def counts(server):
    return [max(metrics(server, f"tritone_server_{name}")) for name in ("restarts", "reloads")]


def wait_until_it_speaks(server):
    def speaks():
        with contextlib.suppress(Unavailable):
            assert snr(server.client.speak(TEXT, **SETTINGS).samples, server.expected) > 60
            return server.client.ready()
        time.sleep(1)

    eventually(speaks, 600)


@pytest.mark.parametrize("victim", ["xtts_gpt", "xtts_vocoder", "xtts_stream", "tritonserver", "all"])
def test_a_pause_of_ten_seconds_costs_only_the_wait(served, victim):
    before, long = triton(served), SETTINGS | {"min_tokens": 300, "max_tokens": 300}
    every = {"tritonserver": [before], "all": [psutil.Process(served.process.pid), before, *alive(served)]}
    expected, stream = served.client.speak(TEXT, **long).samples, served.client.stream(TEXT, **long)
    first = next(stream)
    with ThreadPoolExecutor(16) as threads:
        with paused(every.get(victim) or alive(served, victim)):
            calls = [
                threads.submit(lambda: joined(served.client.stream(TEXT, **SETTINGS))) for _ in range(12)
            ]
            time.sleep(10)
        assert all(snr(call.result(), served.expected) > 60 for call in calls)
    assert snr(joined([first, *stream]), expected) > 60
    assert triton(served) == before and counts(served) == [0, 0]


@pytest.mark.parametrize(
    ("stage", "number", "cause"),
    [
        ("xtts_vocoder", signal.SIGSEGV, "was ended by signal 11"),
        ("xtts_gpt", signal.SIGKILL, "was ended by signal 9"),
        ("xtts_vocoder", signal.SIGSTOP, f"has hung for {HANG_SECONDS} s"),
    ],
)
def test_one_stage_is_loaded_again_while_another_family_goes_on(served, stage, number, cause):
    before, (restarts, reloads), client = triton(served), counts(served), served.client
    summary, [victim] = client.summarize(article(0)).text, alive(served, stage)
    stream = client.stream("\n\n".join([TEXT] * 8), **SETTINGS | {"min_tokens": 600, "max_tokens": 600})
    next(stream)
    victim.send_signal(number)
    with ThreadPoolExecutor() as threads:
        broken = threads.submit(list, stream)
        back = threads.submit(lambda: (broken.exception(), wait_until_it_speaks(served)))
        while not back.done():
            assert client.summarize(article(0)).text == summary
            time.sleep(0.5)
    assert isinstance(back.result()[0], Unavailable) and "Deadline" not in str(broken.exception())
    assert triton(served) == before
    eventually(lambda: counts(served) == [restarts, reloads + 1])
    report = last_report(served)
    assert f"{stage}_0_0-{victim.pid} {cause}" in report and "successfully loaded" in report
    assert ("Segmentation fault" in report) == (number == signal.SIGSEGV)
    if number == signal.SIGSTOP:  # only in the last case, since after a call to it no stage is reloaded alone
        assert snr(client.speak(TEXT, model="xtts_ensemble", **SETTINGS).samples, served.expected) > 60


@pytest.mark.parametrize(
    ("number", "cause"), [(signal.SIGSTOP, "has not answered"), (signal.SIGABRT, "tritonserver")]
)
def test_a_tritonserver_that_hangs_or_crashes_is_started_again(served, number, cause):
    before, [restarts, _] = triton(served), counts(served)
    before.send_signal(number)
    eventually(lambda: not before.is_running(), 300)
    wait_until_it_speaks(served)
    eventually(lambda: counts(served)[0] == restarts + 1)
    assert cause in last_report(served).partition("\n")[0]
    assert ("Signal (6) received" in last_report(served)) == (number == signal.SIGABRT)


@pytest.mark.parametrize("models", [["xtts", "xtts_stream", "xtts_live"], ["xtts_stream", "xtts_ensemble"]])
def test_random_pauses_and_kills(served, models, record_property):
    chance, outcomes = random.Random(len(models)), collections.Counter()

    async def caller(client, model):
        while True:
            try:
                assert snr(await ask(client, model, TEXT, **SETTINGS), served.expected) > 60
                outcomes["right"] += 1
            except Unavailable as error:
                assert "Deadline" not in str(error), f"a request to {model} hung"
                outcomes["unavailable"] += 1
            await asyncio.sleep(0.5)

    def trouble():
        for _ in range(5):
            busy = [each for name in ("xtts_gpt", "xtts_vocoder") for each in alive(served, name)]
            victims = [*busy, *busy, triton(served), chance.choice(alive(served))]
            with paused(chance.sample(victims, 2)):
                time.sleep(chance.uniform(0.5, 10))
            time.sleep(chance.uniform(0, 2))
            reports = len(list(served.incidents.glob("*")))
            chance.choice(victims).kill()
            eventually(lambda: len(list(served.incidents.glob("*"))) > reports)  # noqa: B023
            time.sleep(3)
            wait_until_it_speaks(served)

    async def run():
        async with AsyncClient(served.address.grpc_url, timeout=120) as client, asyncio.TaskGroup() as group:
            callers = [group.create_task(caller(client, model)) for model in models * 2]
            await asyncio.to_thread(trouble)
            for task in callers:
                task.cancel()

    asyncio.run(run())
    record_property("outcomes", dict(outcomes))
    print(outcomes)
    assert outcomes["right"] and outcomes["unavailable"]


def with_shared_memory(megabytes):
    script = f'mount -t tmpfs -o size={megabytes}m tmpfs /dev/shm && exec "$@"'
    wrapper = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh"]
    if subprocess.run([*wrapper, "true"], check=False).returncode:
        pytest.skip("this user cannot mount a /dev/shm of its own")
    return wrapper


def test_too_little_shared_memory_is_named_before_the_start(tmp_path):
    command = [
        *with_shared_memory(8),
        sys.executable,
        "-m",
        "tritone",
        "speak",
        "Hello.",
        "-o",
        tmp_path / "a.wav",
    ]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 1 and "only 8 MiB of shared memory" in result.stderr


def test_an_answer_that_does_not_fit_shared_memory_is_an_error(model_folder, variables):
    """Docker's default is 64 MB, and the audio is 69 MB."""
    text = '<break time="30s"/>'.join([TEXT * 3] * 25)
    with (
        serve(f"--model={model_folder}", variables=variables, wrapper=with_shared_memory(64)) as server,
        Client(server.address.grpc_url, timeout=200) as client,
    ):
        before = triton(server)
        with pytest.raises(Unavailable, match=r"MB does not fit in the server's shared memory.*--shm-size"):
            client.speak(text, **SETTINGS)
        assert len(joined(client.stream(text, **SETTINGS))) > 24 * 30 * 24000
        assert snr(client.speak(TEXT, **SETTINGS).samples, joined(client.stream(TEXT, **SETTINGS))) > 60
        assert triton(server) == before
