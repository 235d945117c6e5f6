import os
import signal
import subprocess
from pathlib import Path

import hypothesis
import pytest
import torch
from filelock import FileLock

from random_weights import mimo as mimo_weights
from random_weights import xtts as random_weights
from support import DATA, ROOT, SIZE, environment, serving
from support import mimo as mimo_support
from support import qwen3_server as qwen3_support
from support.bart import load, write_checkpoint
from support.release import Release
from tritone.families.xtts.checkpoint import Checkpoint
from tritone_client import Client

hypothesis.settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=150
)
hypothesis.settings.load_profile("seeded")
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job and its children ignore it
os.environ["VLLM_NO_USAGE_STATS"] = "1"
os.environ["OMP_WAIT_POLICY"] = "PASSIVE"  # for workers and oracles, whose idle threads would spin
torch.backends.cudnn.allow_tf32 = False
if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"  # GPU kernels run in NumPy


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """With `--dist loadgroup`, one worker takes the tests of the shared server, and the other the rest.

    Each worker makes its own fixtures, so this keeps the slow ones from being made twice.
    """
    for item in items if config.pluginmanager.hasplugin("xdist") else ():
        shared = "server" in item.fixturenames and "reference" not in item.fixturenames
        item.add_marker(pytest.mark.xdist_group("shared" if shared else "rest"))


@pytest.fixture
def record_property(record_property):
    """As text, since a worker cannot send NumPy's numbers."""
    return lambda name, value: record_property(name, str(value))


@pytest.fixture(scope="session")
def model_folder(tmp_path_factory):
    """A small checkpoint with random weights, at a path that is not ASCII."""
    folder = tmp_path_factory.mktemp("model") / "modèle d'essai"
    random_weights.write(folder, random_weights.SMALL, stop_bias=1.0)
    return folder


@pytest.fixture(scope="session")
def checkpoint(model_folder):
    return Checkpoint(str(model_folder))


@pytest.fixture(scope="session")
def voices_folder(tmp_path_factory):
    """The store of `server`."""
    return tmp_path_factory.mktemp("store") / "voix d'été"


@pytest.fixture(scope="session")
def server(model_folder, voices_folder):
    with serving(model_folder, voices=voices_folder) as server:
        yield server


@pytest.fixture(scope="session")
def client(server):
    with Client(server.address.grpc_url, timeout=300) as client:
        yield client


@pytest.fixture(scope="module")
def gateway(server):
    from support.gateway import gateway_to  # needs PyAV, which an offline host lacks

    with gateway_to(server.address.grpc_url) as gateway:
        yield gateway


@pytest.fixture(scope="module")
def web(gateway):
    import httpx

    with httpx.Client(base_url=gateway.url, timeout=120, trust_env=False) as web:
        yield web


@pytest.fixture(scope="module")
def sdk(gateway, web):
    import openai  # an offline host may lack this too

    return openai.OpenAI(base_url=f"{gateway.url}/v1", api_key="unused", max_retries=0, http_client=web)


@pytest.fixture(scope="session")
def reference(tmp_path_factory):
    """The folder in which coqui-tts left its checkpoints and its results."""
    if not (DATA / "xtts/vocab.json").exists():
        pytest.skip(f"the published vocabulary and the recordings are not in {DATA}")
    folder = Path(os.environ.get("TRITONE_TEST_REFERENCE") or tmp_path_factory.mktemp("oracle") / "reference")
    with FileLock(f"{folder}.lock"):
        if not folder.exists():
            python = environment("oracle")
            subprocess.run(
                [python, ROOT / "tests/support/oracle/reference.py", DATA, folder, SIZE], check=True
            )
    return folder


@pytest.fixture(scope="session")
def release(tmp_path_factory):
    return Release(tmp_path_factory.mktemp("release"))


@pytest.fixture(scope="session")
def bart_folder(tmp_path_factory):
    return write_checkpoint(tmp_path_factory.mktemp("bart") / "résumé d'essai")


@pytest.fixture(scope="session")
def bart_server(server, bart_folder):
    """`server`, with the BART models and `briefing` added."""
    load(server, bart_folder, ["bart_generator", "bart", "bart_stream", "briefing"])
    return server


@pytest.fixture(scope="session")
def mimo_folder(tmp_path_factory):
    """Holds the two checkpoints, `llm` and `tokenizer`."""
    folder = tmp_path_factory.mktemp("mimo") / "voix d'essai"
    mimo_weights.write(folder, mimo_weights.SMALL)
    return folder


@pytest.fixture(scope="session")
def mimo_server(server, mimo_folder):
    """`server`, with the MiMo-Audio models added."""
    mimo_support.load(server, mimo_folder)
    return server


@pytest.fixture(scope="session")
def qwen3_folder(tmp_path_factory):
    """A Base checkpoint."""
    return qwen3_support.write(tmp_path_factory.mktemp("qwen3") / "voix d'essai")


@pytest.fixture(scope="session")
def qwen3_server(qwen3_folder):
    """A server with the Qwen3-TTS models alone."""
    with qwen3_support.serving_qwen3(qwen3_folder) as server:
        yield server
