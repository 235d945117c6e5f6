"""What the tests share: real servers, raw calls to them, and measures of likeness."""

import contextlib
import io
import json
import os
import re
import shutil
import subprocess
import tempfile
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil
import soundfile
import torch
import tritonclient.grpc as triton_grpc
from filelock import FileLock
from google.protobuf import json_format
from tritonclient.utils import np_to_triton_dtype

from tritone import families
from tritone.families.base import shipped_repository
from tritone.server.address import Address
from tritone.server.export import configurations
from tritone.server.process import Server
from tritone.server.repository import loading

ROOT = Path(__file__).resolve().parents[2]
DATA = Path(os.environ.get("TRITONE_TEST_DATA", ROOT.parent / "shared/data"))
SIZE = os.environ.get("TRITONE_TEST_SIZE", "small")
DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
GREEDY = {"temperature": 0}


@contextlib.contextmanager
def serving(
    model,
    *,
    only=(),
    edits=None,
    dtype="float32",
    vllm=None,
    voices=None,
    variables=None,
    lean=False,
    source=None,
):
    """A real tritonserver, with XTTS's models or `only` those named.

    `edits` maps a model's name to an (old, new) replacement in its config.pbtxt. A `lean` server starts
    sooner, with one instance of each model on the CPU. `source` is another model repository.
    """
    with tempfile.TemporaryDirectory() as scratch:
        repository, log = Path(scratch, "repository"), Path(scratch, "log")
        shutil.copytree(source or shipped_repository(), repository)
        for name, (old, new) in (edits or {}).items():
            config = repository / name / "config.pbtxt"
            assert old in config.read_text()
            config.write_text(config.read_text().replace(old, new))
        for config in repository.glob("*/config.pbtxt") if lean else ():
            config.write_text(re.sub(r"KIND_CPU count: \d+", "KIND_CPU count: 1", config.read_text()))
        engine = {"gpu_memory_utilization": 0.12, "max_num_seqs": 64, "max_num_batched_tokens": 1024}
        variables = {
            "TRITONE_MODEL": str(model),
            "TRITONE_VOICES": str(voices or Path(scratch, "voices")),
            "TRITONE_DTYPE": dtype,
            "TRITONE_MAX_FRAMES": "512",
            "TRITONE_VLLM": json.dumps(engine | (vllm or {})),
        } | (variables or {})
        flags = loading(only or families.default().models)
        try:
            with Server(Address.private(), repository, variables, flags, log) as server:
                yield server
        finally:
            print(log.read_text(errors="replace")[-8000:])


def add_models(server, models, parameters):
    """Add them to a running server, with one instance each."""

    def add(name):
        config = configurations(families.installed().values())[name]
        config.instance_group[0].count = 1
        for key, value in parameters.items():
            config.parameters[key].string_value = value
        with triton_grpc.InferenceServerClient(server.address.grpc_url) as control:
            control.load_model(
                name, config=json_format.MessageToJson(config, preserving_proto_field_name=True)
            )

    with ThreadPoolExecutor(len(models)) as threads:
        list(threads.map(add, models))


def environment(name):
    """The Python of an environment of its own, built from tests/<name>/requirements.lock on first use."""
    if python := os.environ.get(f"TRITONE_TEST_{name.upper()}"):
        return python
    venv = ROOT / f".venv-{name}"
    command = [ROOT / "scripts/sync-env", venv, ROOT / f"tests/support/{name}/requirements.lock"]
    with FileLock(f"{venv}.lock"):
        subprocess.run(command, check=True)
    return venv / "bin/python"


def infer(server, model, outputs=(), **inputs):
    """One gRPC call with NVIDIA's own client. Lists and scalars become the obvious tensors."""
    tensors = []
    for name, value in inputs.items():
        array = as_tensor(name, value)
        tensor = triton_grpc.InferInput(name, array.shape, np_to_triton_dtype(array.dtype))
        tensors.append(tensor.set_data_from_numpy(array))
    with triton_grpc.InferenceServerClient(server.address.grpc_url) as client:
        wanted = [triton_grpc.InferRequestedOutput(name) for name in outputs]
        result = client.infer(model, tensors, outputs=wanted, client_timeout=300)
    return {output.name: result.as_numpy(output.name) for output in result.get_response().outputs}


def as_tensor(name, value):
    if isinstance(value, np.ndarray):
        return value
    values = value if isinstance(value, list) else [value]
    if isinstance(values[0], str | bytes):
        return np.array([item.encode() if isinstance(item, str) else item for item in values], object)
    if isinstance(values[0], bool):
        return np.array(values)
    if name in ("temperature", "top_p", "repetition_penalty", "speed"):
        return np.array(values, np.float32)
    return np.array(values, np.int64 if name in ("seed", "session", "jobs", "engine") else np.int32)


def metrics(server, name):
    """One value for each instance that reports the metric."""
    with urllib.request.urlopen(f"http://127.0.0.1:{server.address.metrics}/metrics") as response:
        return [float(value) for value in re.findall(rf"(?m)^{name}\S* (\S+)$", response.read().decode())]


def metric(server, name):
    return sum(metrics(server, f"tritone_{name}"))


def labelled(server, name, **labels):
    """The sum over the series of one of our metrics that have these labels."""
    wanted = "".join(f'(?=[^ ]*[{{,]{key}="{re.escape(value)}")' for key, value in labels.items())
    return sum(metrics(server, f"tritone_{name}{wanted}"))


def idle(server):
    """Whether no request, sequence or KV block is in use."""
    names = ("open_requests", "queue_depth", "live_streams", "engine_running", "engine_waiting")
    return not any(metric(server, name) for name in (*names, "engine_kv_cache_usage"))


def command_of(process):
    """Empty if it has ended, as a model's passing helpers do at any time."""
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.cmdline()
    return []


def stubs(server, model=None):
    """The processes of a model's instances, or of all models."""
    ending = f"/{model}/1/model.py" if model else "/model.py"
    children = psutil.Process(server.process.pid).children(recursive=True)
    return [child for child in children if any(part.endswith(ending) for part in command_of(child))]


@contextlib.contextmanager
def paused(processes):
    try:
        for process in processes:
            process.suspend()
        yield
    finally:
        for process in processes:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.resume()


def regions(server):
    """The files of shared memory between Triton and its models."""
    [flag] = (part for part in server.process.args if "shm-region-prefix-name" in part)
    return list(Path("/dev/shm").glob(f"{flag.rpartition('=')[2]}*"))


def shared_bytes(server):
    """How much of them is allocated. Boost's allocator keeps that in its header, just before its size."""
    total = 0
    for region in regions(server):
        header = np.fromfile(region, np.int64, 32)
        [size_at] = np.flatnonzero(abs(header - region.stat().st_size) < 256)
        total += int(header[size_at - 1])
    return total


@contextlib.contextmanager
def copy_of(server, model, name, *, parameters=None, code=None, **changes):
    """One more instance of a model in a running server, under another name and with other settings."""
    with triton_grpc.InferenceServerClient(server.address.grpc_url) as control:
        config = control.get_model_config(model, as_json=True)["config"] | changes
        config |= {"name": name, "instance_group": [{"kind": "KIND_CPU", "count": 1}]}
        given = {key: {"string_value": str(value)} for key, value in (parameters or {}).items()}
        config["parameters"] = config.get("parameters", {}) | given
        code = code or (shipped_repository() / model / "1/model.py").read_bytes()
        control.load_model(name, config=json.dumps(config), files={"file:1/model.py": code})
        try:
            yield name
        finally:
            control.unload_model(name)


async def ask(client, model, text, **options):
    """The whole audio from any entry model, through an `AsyncClient`."""
    if model in ("xtts", "xtts_ensemble"):
        return (await client.speak(text, model=model, **options)).samples
    return joined([chunk async for chunk in client.stream(text, model=model, **options)])


def eventually(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.05)


def snr(actual, expected):
    """In decibels. Signals of different lengths are not alike at all."""
    if actual.shape != expected.shape:
        return -np.inf
    signal, noise = (np.square(x, dtype=np.float64).sum() for x in (expected, actual - expected))
    return 10 * np.log10(signal / max(noise, 1e-30))


def relative_error(actual, expected):
    """The largest difference, as a share of the expected values' root mean square."""
    assert actual.shape == expected.shape
    return np.abs(actual - expected).max() / np.sqrt(np.square(expected).mean())


def joined(chunks):
    return np.concatenate([chunk.samples for chunk in chunks])


def recording(seconds=1.5, pitch=140, rate=22050, channels=1, kind="WAV"):
    """The bytes of an audio file that holds a buzzing, wavering tone."""
    at = np.arange(int(seconds * rate)) / rate
    phase = 2 * np.pi * pitch * (at + 0.01 * np.sin(9 * at))
    samples = sum(np.sin(n * phase) / n for n in range(1, 12)) * (0.2 + 0.1 * np.sin(13 * at))
    file = io.BytesIO()
    soundfile.write(file, np.tile(samples[:, None], channels), rate, format=kind)
    return file.getvalue()


def sentence(number):
    """A different text for each number, of a length that varies."""
    words = ["river", "stone", "lantern", "quiet", "orchard", "seven", "window", "harbour", "maple", "north"]
    picks = np.random.default_rng(number).choice(words, 2 + number % 9)
    return f"Line {number} {' '.join(picks)}."
