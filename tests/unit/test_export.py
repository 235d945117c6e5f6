"""What `tritone export` writes, and what it leaves alone. test_cluster.py serves the result."""

import dataclasses
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from google.protobuf import text_format
from hypothesis import given
from hypothesis import strategies as st
from tritonclient.grpc.model_config_pb2 import ModelConfig, ModelInstanceGroup

from support import ROOT
from tritone.cli import main
from tritone.families.base import shipped_repository
from tritone.families.xtts.spec import FAMILY as XTTS
from tritone.server import configs, packing, placing
from tritone.server.export import Export, configurations

GPU, CPU, AUTO = ModelInstanceGroup.KIND_GPU, ModelInstanceGroup.KIND_CPU, ModelInstanceGroup.KIND_AUTO


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A repository with another team's model in it."""
    monkeypatch.delenv("TRITONE_MODEL", raising=False)
    (tmp_path / "models/ranker/1").mkdir(parents=True)
    (tmp_path / "models/ranker/config.pbtxt").write_text('backend: "onnxruntime"')
    return tmp_path / "models"


def export(folder, *flags):
    try:
        return main(["export", str(folder), *flags])
    except SystemExit as refusal:
        return refusal.code


def config(folder, name):
    return text_format.Parse((folder / name / "config.pbtxt").read_text("ascii"), ModelConfig())


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_every_model_and_ensemble_step_takes_the_prefix(folder, capsys):
    theirs = contents(folder)
    assert export(folder, "--prefix", "team_") == 0
    names = {f"team_{name}" for name in configurations([XTTS])}
    printed = capsys.readouterr().out.split()
    assert set(printed) == names and printed[-1] == "team_xtts_ensemble"
    assert {path.name for path in folder.iterdir()} == names | {"ranker"}
    assert list(folder.parent.iterdir()) == [folder]
    assert theirs.items() <= contents(folder).items()
    steps = config(folder, "team_xtts_ensemble").ensemble_scheduling.step
    assert len(steps) == 5 and {step.model_name for step in steps} <= names
    assert config(folder, "team_xtts_gpt").parameters["model"].string_value == "nano"


def test_stages_are_placed_and_counted(folder):
    flags = "--gpu xtts_gpt=2,0 --gpu 1 --gpu xtts_latents=cpu --instances xtts_vocoder=2 --instances xtts=5"
    assert export(folder, *flags.split()) == 0
    assert export(folder, "--prefix=b_", "--instances=xtts_gpt=3") == 0
    expected = {
        "xtts_gpt": (GPU, [0, 2], 1),
        "xtts_vocoder": (GPU, [1], 2),
        "xtts_conditioning": (GPU, [1], 1),
        "xtts_latents": (CPU, [], 1),
        "xtts": (CPU, [], 5),
        "xtts_stream": (CPU, [], 4),
        "b_xtts_gpt": (AUTO, [], 3),
    }
    for name, placement in expected.items():
        [group] = config(folder, name).instance_group
        assert (group.kind, list(group.gpus), group.count) == placement


def test_the_checkpoint_and_parameters_reach_the_models_that_read_them(folder, model_folder, monkeypatch):
    monkeypatch.chdir(model_folder.parent)
    engine = json.dumps({"gpu_memory_utilization": 0.2})
    assert export(folder, "--model", model_folder.name, "--set", f"vllm={engine}") == 0
    for name, default in configurations([XTTS]).items():
        parameters = config(folder, name).parameters
        assert parameters.keys() == default.parameters.keys()
        assert "model" not in parameters or parameters["model"].string_value == str(model_folder)
    assert config(folder, "xtts_gpt").parameters["vllm"].string_value == engine


def test_a_compat_model_keeps_its_name_and_takes_its_own_settings(folder, capsys):
    flags = ["--compat=f5_tts", "--compat=spark_tts=xtts_stream", "--instances=f5_tts=7"]
    assert export(folder, "--prefix=team_", "--set=compat_voice=ada", *flags) == 0
    assert {"f5_tts", "spark_tts"} < set(capsys.readouterr().out.split())
    whole, streamed = config(folder, "f5_tts"), config(folder, "spark_tts")
    assert (whole.model_transaction_policy.decoupled, whole.instance_group[0].count) == (False, 7)
    assert streamed.model_transaction_policy.decoupled
    assert streamed.parameters["compat_for"].string_value == "team_xtts_stream"
    assert streamed.parameters["compat_voice"].string_value == "ada"
    assert [each.name for each in whole.input if not each.optional] == ["target_text"]
    assert config(folder, "team_xtts").input == configurations([XTTS])["xtts"].input


def test_the_packages_that_a_compat_model_needs_are_not_removed(folder, capsys, monkeypatch):
    monkeypatch.setattr(packing, "copy_packages", Path.mkdir)
    assert export(folder, "--compat=f5_tts", "--pack-env") == 0
    assert export(folder, "--replace") == 1
    assert "f5_tts needs the packages in xtts_gpt" in capsys.readouterr().err


def test_a_hub_model_is_left_for_the_server_to_download(folder):
    assert export(folder, "--model", "coqui/XTTS-v2") == 0
    assert config(folder, "xtts").parameters["model"].string_value == "coqui/XTTS-v2"


@given(st.text(st.sampled_from('\\"\n\r}#1g<') | st.characters(codec="utf-8")))
def test_any_value_stays_one_parameter(value):
    source = shipped_repository() / "xtts_text"
    (written := configs.read(source)).parameters["model"].string_value = value
    with tempfile.TemporaryDirectory() as scratch:
        configs.write(Path(scratch), written, source)
        assert config(Path(scratch), "").parameters["model"].string_value == value


def test_an_instance_group_of_several_lines_is_replaced_whole(folder, tmp_path):
    source = shutil.copytree(shipped_repository() / "xtts_gpt", tmp_path / "source/xtts_gpt") / "config.pbtxt"
    one_line = "instance_group [{ kind: KIND_AUTO count: 1 }]"
    assert one_line in source.read_text()
    source.write_text(
        source.read_text().replace(
            one_line, "instance_group [\n  {\n    kind: KIND_AUTO\n    count: 2\n  }\n]"
        )
    )
    family = dataclasses.replace(XTTS, models=("xtts_gpt",), repository=tmp_path / "source")
    Export([family], gpus={"xtts_gpt": [3]}).write(folder)
    assert list(config(folder, "xtts_gpt").instance_group) == [
        ModelInstanceGroup(kind=GPU, gpus=[3], count=2)
    ]


@pytest.mark.parametrize(
    ("flag", "cause"),
    [
        ("--prefix=../up_", "the prefix"),
        ('--prefix=a"b', "the prefix"),
        ("--prefix=.hidden", "the prefix"),
        ("--gpu=gpt=0", "xtts_gpt"),
        ("--gpu=xtts_text=0", "not a model that can use a GPU"),
        ("--gpu=-1", "GPU numbers"),
        ("--instances=xtts_ensemble=2", "not a model with instances"),
        ("--instances=xtts=0", "from 1 to 999"),
        ("--instances=2", "no '='"),
        ("--set=dtyp=float16", "dtype"),
        ("--compat=../up", "the name"),
        ("--compat=", "the name"),
        ("--compat=xtts_stream", "one of Tritone's models"),
        ("--compat=f5_tts=xtts_live", "xtts, xtts_stream"),
        ("--compat=ranker", "is not from an export"),
        ("--set=compat_voice=ada", "not a parameter"),
        ("--model=/no/such/folder", "neither a path"),
    ],
)
def test_bad_options_are_named_and_nothing_is_written(folder, capsys, flag, cause):
    before = contents(folder.parent)
    assert export(folder, flag) != 0
    assert cause in capsys.readouterr().err
    assert contents(folder.parent) == before


@pytest.mark.parametrize("kind", ["model", "empty folder", "file", "broken link", "link to an export"])
def test_what_is_not_an_export_is_never_replaced(folder, capsys, kind):
    path = folder / "xtts_vocoder"
    {
        "model": lambda: shutil.copytree(folder / "ranker", path),
        "empty folder": path.mkdir,
        "file": path.touch,
        "broken link": lambda: path.symlink_to("gone"),
        "link to an export": lambda: path.symlink_to(ROOT / "tests/stored/export-1/xtts_text"),
    }[kind]()
    before = contents(folder.parent)
    assert export(folder, "--replace") == 1
    assert "xtts_vocoder exists, and is not from an export" in capsys.readouterr().err
    assert contents(folder.parent) == before


def test_an_export_of_format_1_is_replaced_only_on_request(folder, capsys):
    shutil.copytree(ROOT / "tests/stored/export-1", folder, dirs_exist_ok=True)
    assert export(folder) == 1
    assert "--replace" in capsys.readouterr().err
    assert export(folder, "--replace", "--instances=xtts_text=7") == 0
    assert export(folder, "--replace", "--instances=xtts_text=8") == 0
    assert config(folder, "xtts_text").instance_group[0].count == 8


def test_a_failure_part_way_restores_the_earlier_export(folder, monkeypatch):
    assert export(folder) == 0
    before, rename = contents(folder.parent), Path.rename

    def failing(path, target):
        if path.parts[-2:] == ("new", "xtts_text"):
            raise OSError("the disk has gone")
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", failing)
    assert export(folder, "--replace", "--instances=xtts=9") == 1
    assert contents(folder.parent) == before


def test_a_server_never_sees_a_model_that_is_half_written(folder):
    with placing.staged(folder, ["ours"], replace=False) as stage:
        (stage / "ours").mkdir()
        assert [path.name for path in folder.iterdir()] == ["ranker"]
    assert {path.name for path in folder.iterdir()} == {"ranker", "ours"}


def test_an_environment_can_move_and_sees_only_its_packages(tmp_path):
    (tmp_path / "a/packages").mkdir(parents=True)
    (tmp_path / "a/packages/packed.py").touch()
    (tmp_path / "packed.py").touch()  # as NVIDIA's image has a numpy on PYTHONPATH
    packing.write_environment(tmp_path / "a/model/environment", tmp_path / "a/packages")
    moved = (tmp_path / "a").rename(tmp_path / "b")
    code = "import importlib.util as u, packed; print(packed.__file__, u.find_spec('numpy'))"
    script = 'source "$1" && python3 -c "$2"'
    command = ["bash", "-c", script, "-", moved / "model/environment/bin/activate", code]
    path = f"{Path(sys.executable).parent}:/usr/bin:/bin"
    assert subprocess.check_output(
        command, env={"PATH": path, "PYTHONPATH": f"{tmp_path}/"}, text=True
    ).split() == [
        str(moved / "packages/packed.py"),
        "None",
    ]
    assert not list(moved.rglob("__pycache__"))
    assert packing.packages_of(moved / "model/environment") == Path("../../packages")
