"""Tritone as its users install it, away from the checkout. Needs uv and a package index."""

import contextlib
import os
import shutil
import subprocess
import sys

import pytest
import soundfile

from support import ROOT

pytestmark = [pytest.mark.long, pytest.mark.skipif(not shutil.which("uv"), reason="uv is not on PATH")]

TEXT = "The birch canoe slid on the smooth planks."


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """Built from the source distribution, so that this is tested too."""
    folder = tmp_path_factory.mktemp("dist")
    subprocess.run(["uv", "build", "--quiet", f"--python={sys.executable}", "-o", folder, ROOT], check=True)
    [wheel] = folder.glob("*.whl")
    return wheel.as_uri()


@contextlib.contextmanager
def installed(folder, requirement, python=sys.executable):
    """Runs the programs of a new environment, with the locked versions of what `requirement` needs."""
    variables = {name: value for name, value in os.environ.items() if not name.startswith("TRITONE_")}
    variables["TRITONE_VOICES"] = str(folder / "voices")

    def run(program, *arguments):
        command = [folder / "venv/bin" / program, *arguments]
        return subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True, check=False)

    try:
        subprocess.run(["uv", "venv", "--quiet", f"--python={python}", "venv"], cwd=folder, check=True)
        install = ["uv", "pip", "install", "--quiet", "--python=venv", "-c", ROOT / "requirements.lock"]
        subprocess.run([*install, requirement], cwd=folder, check=True)
        yield run
    finally:
        shutil.rmtree(folder / "venv", ignore_errors=True)


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_server_speaks(tmp_path, request, source):
    """The git URL gives the last commit, without changes made since."""
    url = request.getfixturevalue("wheel") if source == "wheel" else f"git+{ROOT.as_uri()}"
    with installed(tmp_path, f"tritone[server] @ {url}") as run:
        spoken = run("tritone", "speak", TEXT, "--model=nano", "--seed=1", "-o", "out.wav")
        assert spoken.returncode == 0, spoken.stderr
    samples, rate = soundfile.read(tmp_path / "out.wav")
    assert 1.5 < len(samples) / rate < 5 and samples.std() > 0.01


def test_python_3_12_speaks_and_packs(tmp_path, wheel):
    """NVIDIA's image has that version."""
    python = shutil.which("python3.12") or pytest.skip("python3.12 is not on PATH")
    with installed(tmp_path, f"tritone[server] @ {wheel}", python) as run:
        spoken = run("tritone", "speak", TEXT, "--model=nano", "--seed=1", "-o", "out.wav")
        assert spoken.returncode == 0, spoken.stderr
        packed = run("tritone", "export", "models", "--pack-env")
        assert packed.returncode == 0, packed.stderr
    assert (tmp_path / "models/xtts_gpt/packages/six.py").exists()
    shutil.rmtree(tmp_path / "models")
    assert soundfile.read(tmp_path / "out.wav")[0].std() > 0.01


def test_the_client_needs_neither_torch_nor_vllm(tmp_path, wheel, server):
    with installed(tmp_path, f"tritone @ {wheel}") as run:
        for package in ("torch", "vllm", "tokenizers"):
            assert "ModuleNotFoundError" in run("python", "-c", f"import {package}").stderr
        spoken = run("tritone", "speak", TEXT, f"--url={server.address.grpc_url}", "-o", "out.wav")
        assert spoken.returncode == 0, spoken.stderr
        assert run("tritone", "normalize", "It costs $5.").stdout.lower() == "it costs five dollars.\n"
        assert "xtts_gpt" in run("tritone", "export", "models").stdout
        for arguments in (["speak", TEXT, "-o", "none.wav"], ["serve"], ["export", "packed", "--pack-env"]):
            refused = run("tritone", *arguments)
            assert refused.returncode == 1 and "`server` extra" in refused.stderr, refused.stderr
    assert soundfile.info(tmp_path / "out.wav").frames > 0
