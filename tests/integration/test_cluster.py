"""An export in a tritonserver that knows nothing of Tritone, beside another team's model."""

import collections
import contextlib
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
import venv
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import tritonclient.grpc as triton_grpc
from tritonclient.utils import InferenceServerException

from support import eventually, infer, joined, recording, snr
from support.bart import article
from tritone.cli import main
from tritone.server import binary
from tritone.server.address import Address
from tritone_client import Client, TritoneError

pytestmark = pytest.mark.long

TEXT = "Good morning to you."
SAME = {"temperature": 0, "min_tokens": 24, "max_tokens": 24}
# It has no config.pbtxt, so it loads only with auto-complete on. Its name is one of ours without the prefix.
FOREIGN = """
from importlib.util import find_spec
import numpy as np
import triton_python_backend_utils as pb

class TritonPythonModel:
    @staticmethod
    def auto_complete_config(config):
        config.add_input({"name": "number", "data_type": "TYPE_INT32", "dims": [1]})
        config.add_output({"name": "answer", "data_type": "TYPE_INT32", "dims": [2]})
        return config

    def execute(self, requests):
        numbers = [request.inputs()[0].as_numpy()[0] for request in requests]
        answers = [np.array([2 * number, bool(find_spec("tritone"))], np.int32) for number in numbers]
        return [pb.InferenceResponse([pb.Tensor("answer", answer)]) for answer in answers]
"""


def export(folder, model_folder, *flags):
    if not folder.exists():
        (folder / "xtts_vocoder/1").mkdir(parents=True)
        (folder / "xtts_vocoder/1/model.py").write_text(FOREIGN)
    flags += ("--prefix=team_", f"--model={model_folder}", "--gpu=cpu", '--set=vllm={"max_num_seqs": 16}')
    flags += tuple(f"--instances={name}=1" for name in ("xtts", "xtts_live", "xtts_text"))
    assert main(["export", str(folder), *flags]) == 0


@contextlib.contextmanager
def plain_server(repository, python_folder, *flags):
    """Without the launcher's flags and variables, and without this process's."""
    found, address, log = binary.find(), Address.private(), repository.with_name("log")
    command = [*found.command, f"--model-repository={repository}", *flags]
    for service in ("http", "grpc", "metrics"):
        command += [f"--{service}-address={address.host}", f"--{service}-port={getattr(address, service)}"]
    variables = {
        "PATH": f"{python_folder}:/usr/bin:/bin",
        "HOME": str(repository.with_name("home")),
        "LD_LIBRARY_PATH": ":".join(found.libraries),
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    with log.open("wb") as output:
        process = subprocess.Popen(
            command, env=variables, cwd="/", stdout=output, stderr=output, start_new_session=True
        )

    def ready():
        assert process.poll() is None
        with contextlib.suppress(InferenceServerException):
            return control.is_server_ready()

    try:
        with triton_grpc.InferenceServerClient(address.grpc_url) as control:
            eventually(ready, 400)
            yield SimpleNamespace(address=address, control=control, pid=process.pid)
        process.terminate()
        assert process.wait(90) == 0
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        print(log.read_text(errors="replace")[-8000:])


def bare_python(folder):
    """As in Triton's image: an interpreter with NumPy."""
    venv.create(folder, symlinks=True)
    [packages] = folder.glob("lib/*/site-packages")
    for source in Path(np.__file__).parents[1].glob("numpy*"):
        (packages / source.name).symlink_to(source)
    return folder / "bin"


def changed(folder):
    return {path: path.stat().st_mtime_ns for path in folder.glob("team_*/**")}


def test_a_packed_export_moves_and_speaks_on_a_server_without_tritone(tmp_path, model_folder):
    try:
        export(tmp_path / "written", model_folder, "--pack-env")
        repository = (tmp_path / "written").rename(tmp_path / "models")
        before = changed(repository)
        with (
            plain_server(repository, bare_python(tmp_path / "python")) as server,
            Client(server.address.grpc_url, prefix="team_", timeout=120) as client,
        ):
            assert infer(server, "xtts_vocoder", number=21)["answer"].tolist() == [42, False]
            client.add_voice("buzz", [recording()])
            options = SAME | {"voice": "buzz"}
            whole = client.speak(TEXT, **options).samples
            assert whole.std() > 0
            assert snr(client.speak(TEXT, model="xtts_ensemble", **options).samples, whole) > 60
            assert snr(joined(client.stream(TEXT, **options)), whole) > 60
            assert snr(joined(client.stream(iter([TEXT]), **options)), whole) > 60
        dictionary = "import cutlet; print(cutlet.Cutlet().romaji('天気'))"  # packages' data is packed too
        python = repository / "team_xtts_text/environment/bin/python3"
        assert subprocess.check_output([python, "-c", dictionary], text=True).strip() == "Tenki"
        assert changed(repository) == before  # or a server that polls would reload the models
    finally:
        for name in ("written", "models"):
            shutil.rmtree(tmp_path / name, ignore_errors=True)


def test_models_unload_and_load_under_traffic(tmp_path, model_folder):
    export(tmp_path / "models", model_folder)
    flags = ["--model-control-mode=explicit", "--load-model=*"]
    with (
        plain_server(tmp_path / "models", Path(sys.executable).parent, *flags) as server,
        Client(server.address.grpc_url, prefix="team_", timeout=60) as client,
        ThreadPoolExecutor(3) as callers,
    ):
        expected = client.speak(TEXT, **SAME).samples
        calls = {
            "whole": lambda: snr(client.speak(TEXT, **SAME).samples, expected) > 60,
            "stream": lambda: snr(joined(client.stream(TEXT, **SAME)), expected) > 60,
            "foreign": lambda: infer(server, "xtts_vocoder", number=21)["answer"][0] == 42,
        }
        answered, refused, done = collections.Counter(), collections.Counter(), threading.Event()

        def call_until_done(name):
            while not done.is_set():
                try:
                    assert calls[name]()
                    answered[name] += 1
                except TritoneError as error:
                    assert "deadline" not in str(error).lower()
                    refused[name, type(error).__name__] += 1
                time.sleep(0.2)

        def wait_for(condition):
            eventually(lambda: condition() or [caller.result() for caller in running if caller.done()])

        def unloaded(name):
            models = server.control.get_model_repository_index().models
            return any(model.name == name and model.state == "UNAVAILABLE" for model in models)

        def all_are_answered():
            so_far = answered.copy()
            wait_for(lambda: all(answered[call] > so_far[call] + 1 for call in calls))

        def cycle(name):
            refusals = refused.total()
            server.control.unload_model(name)
            wait_for(lambda: unloaded(name) and refused.total() > refusals)
            server.control.load_model(name)
            all_are_answered()

        running = [callers.submit(call_until_done, name) for name in calls]
        try:
            for name in ("team_xtts_vocoder", "team_xtts_stream", "team_xtts_gpt"):
                cycle(name)
            export(tmp_path / "models", model_folder, "--replace", "--instances=xtts_stream=1")
            server.control.load_model("team_xtts_stream")
            [group] = server.control.get_model_config("team_xtts_stream").config.instance_group
            assert group.count == 1
            all_are_answered()
        finally:
            done.set()
        for caller in running:
            caller.result()
        print(answered, refused)
        assert {kind for _, kind in refused} <= {"Unavailable", "ModelMissing"}
        assert snr(client.speak(TEXT, model="xtts_ensemble", **SAME).samples, expected) > 60


def test_bart_alone_carries_its_own_packages(tmp_path, bart_folder):
    repository = tmp_path / "models"
    flags = ["--families=bart", f"--bart-model={bart_folder}", "--gpu=cpu", "--instances=bart=1"]
    try:
        assert main(["export", str(repository), *flags, "--pack-env"]) == 0
        with (
            plain_server(repository, bare_python(tmp_path / "python")) as server,
            Client(server.address.grpc_url, timeout=120) as client,
        ):
            whole = client.summarize(article(0), num_beams=1).text
            assert whole and whole == "".join(piece.text for piece in client.stream_summary(article(0)))
    finally:
        shutil.rmtree(repository, ignore_errors=True)
