"""The CUDA sources, and what compiles them, reach an installation. No CPU test would miss them."""

import re
import shutil
import subprocess
import sys
import tomllib
import zipfile
from importlib import metadata

import pytest
from packaging.requirements import Requirement

from support import ROOT
from tritone.cli import main
from tritone.server import packing

SOURCE = ROOT / "python_backends"
UV = shutil.which("uv") or shutil.which("uv", path=ROOT / ".venv-uv/bin")
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


def cuda_sources(folder):
    found = {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*.cu*")}
    assert {name.rpartition(".")[2] for name in found} == {"cu", "cuh"}
    return found


def names(requirements):
    return {Requirement(each).name for each in requirements}


@pytest.mark.skipif(not UV, reason="needs uv and a package index")
def test_the_wheel_has_the_cuda_sources(tmp_path):
    """It is built from the source distribution, which so has them too."""
    subprocess.run([UV, "build", "--quiet", f"--python={sys.executable}", "-o", tmp_path, ROOT], check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "installed")
    assert cuda_sources(tmp_path / "installed") == cuda_sources(SOURCE)


def test_a_packed_export_has_the_cuda_sources_and_their_compiler(tmp_path, monkeypatch):
    own, *others = packing._needed()
    assert {"cuda-bindings", "nvidia-cuda-nvrtc"} <= {each.name.replace("_", "-") for each in others}
    monkeypatch.setattr(packing, "_needed", lambda: [own])  # the others are gigabytes
    assert main(["export", str(tmp_path / "models"), "--pack-env"]) == 0
    assert cuda_sources(tmp_path / "models/xtts_gpt/packages") == cuda_sources(SOURCE)


def test_the_server_declares_the_package_that_has_the_nvrtc_bindings():
    imported = re.findall(r"(?m)^from (cuda\S*) import", (SOURCE / "tritone/nn/cuda/__init__.py").read_text())
    declared = names(PROJECT["optional-dependencies"]["server"])
    folders = {".".join(file.parent.parts) for name in declared for file in metadata.files(name)}
    assert imported and set(imported) - folders == set()


def test_every_direct_dependency_has_its_licence_listed():
    declared = names(PROJECT["dependencies"]).union(*map(names, PROJECT["optional-dependencies"].values()))
    table = (ROOT / "docs/licences.md").read_text().partition("## Direct dependencies")[2].partition("##")[0]
    assert declared - set(re.findall(r"[\w-]+", table)) == set()
