"""GPUs that are too old or too small are named before a server starts."""

import json

import pytest
import torch

from tritone import families
from tritone.backends.instance import Instance
from tritone.cli import main
from tritone.core import gpus
from tritone.core.errors import UnavailableError
from tritone.core.gpus import Gpu
from tritone.families.xtts.checkpoint.choose import choose_model
from tritone.server import hardware

T4 = Gpu(0, "Tesla T4", 15_800_000_000, (7, 5), (13, 0))
V100 = Gpu(1, "Tesla V100", 17_000_000_000, (7, 0), (13, 0))
OLD_DRIVER = Gpu(0, "A100", 85_000_000_000, (8, 0), (12, 8))
XTTS = families.parse("xtts")


@pytest.fixture
def machine(monkeypatch):
    return lambda *found: monkeypatch.setattr(gpus, "visible", lambda: found)


def test_the_driver_and_torch_see_the_same_gpus():
    cards = map(torch.cuda.get_device_properties, range(torch.cuda.device_count()))
    expected = [(card.name, card.total_memory, (card.major, card.minor), "") for card in cards]
    assert [(gpu.name, gpu.memory, gpu.capability, gpu.problem) for gpu in gpus.visible()] == expected
    assert torch.version.cuda == gpus.dotted(gpus._LEAST_CUDA)


@pytest.mark.parametrize(("gpu", "cause"), [(V100, "capability 7.0.* 7.5"), (OLD_DRIVER, "12.8.*driver 580")])
def test_nano_goes_on_with_the_cpu_and_another_checkpoint_is_refused(machine, capsys, gpu, cause):
    machine(gpu)
    assert hardware.usable_devices(XTTS, {"TRITONE_MODEL": choose_model("nano")}) == {
        "CUDA_VISIBLE_DEVICES": ""
    }
    assert "Using the CPU" in capsys.readouterr().err
    with pytest.raises(UnavailableError, match=cause):
        hardware.usable_devices(XTTS, {"TRITONE_MODEL": "/checkpoints/large"})


@pytest.mark.parametrize("command", [["serve"], ["speak", "Hello.", "-o", "never.wav"], ["check"]])
def test_no_command_starts_a_server_on_an_old_driver(machine, model_folder, capsys, command):
    machine(OLD_DRIVER)
    assert main([*command, f"--model={model_folder}"]) == 1
    output = "".join(capsys.readouterr())
    assert "driver 580" in output and "Starting" not in output


@pytest.mark.parametrize(("found", "warned"), [((), False), ((T4,), False), ((T4, V100), True)])
def test_a_usable_gpu_or_none_is_left_alone(machine, capsys, found, warned):
    machine(*found)
    assert hardware.usable_devices(XTTS, {"TRITONE_MODEL": "/checkpoints/large"}) == {}
    assert ("V100" in capsys.readouterr().err) == warned


def instance_on(gpu, **parameters):
    config = {"parameters": {name: {"string_value": value} for name, value in parameters.items()}}
    given = {"model_config": json.dumps(config), "model_name": "m", "model_instance_name": "m_0"}
    return Instance(given | {"model_instance_kind": "GPU", "model_instance_device_id": str(gpu)})


def test_a_stage_that_triton_placed_on_an_old_card_names_the_cause(machine):
    machine(T4, V100)
    assert instance_on(0).devices == ["cuda:0"]
    with pytest.raises(UnavailableError, match=r"GPU 1 \(Tesla V100\).*KIND_CPU"):
        _ = instance_on(1).devices


@pytest.mark.parametrize(("gib", "usable"), [("", T4.memory), ("8", 8 << 30), ("80", T4.memory)])
def test_a_stage_counts_on_its_card_or_its_part_of_it_and_on_none_from_the_cpu(machine, gib, usable):
    machine(T4)
    instance = instance_on(0, gpu_gib=gib)
    assert (instance.card_bytes, instance.usable_bytes) == (T4.memory, usable)
    instance.keeps_to_cpu = True
    assert (instance.devices, instance.dtype_name, instance.usable_bytes) == (["cpu"], "float32", 0)


def test_the_small_profile_is_advised_by_the_families_that_share_the_card(machine):
    machine(T4)
    assert hardware.memory_advice(XTTS) == ""
    assert "--profile small" in hardware.memory_advice(families.parse("xtts,mimo"))


@pytest.mark.parametrize(
    ("card", "usable", "engine"),
    [(80, 80, 32), (24, 24, 9.6), (11, 11, 3.75), (8, 8, 2), (80, 8, 2), (4, 4, 1)],
)
def test_the_engine_leaves_room_for_the_other_stages(card, usable, engine):
    share = families.default().engine.defaults(card << 30, usable << 30)["gpu_memory_utilization"]
    assert share * card == pytest.approx(engine)
