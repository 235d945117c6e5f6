"""`tritone check`, on a checkpoint that is well and on ones that are not."""

import re
import shutil

import pytest
import torch

from tritone.cli import main
from tritone.families.xtts.checkpoint.files import locate

pytestmark = pytest.mark.long


def verdicts(output):
    return re.findall(r"(?m)^(ok|note|FAILED) +([^:]+): (.*)", output)


def failed(output):
    return [f"{subject}: {text}" for verdict, subject, text in verdicts(output) if verdict == "FAILED"]


def test_all_is_well_with_nano(capsys):
    status, output = main(["check", "--model=nano"]), capsys.readouterr().out
    print(output)
    passed = {subject for verdict, subject, _ in verdicts(output) if verdict == "ok"}
    assert passed >= {"shared memory", "Triton", "checkpoint", "XTTS", "half precision", "listening"}
    assert status == 0 and output.endswith("All is well.\n")


def test_random_weights_are_not_understood(model_folder, capsys):
    assert main(["check", f"--model={model_folder}"]) == 1
    [failure] = failed(capsys.readouterr().out)
    assert failure.startswith("listening: ")


def test_weights_that_half_precision_spoils_are_found(tmp_path, capsys):
    """Each layer norm takes a constant away again, so in float32 this model still speaks."""
    folder = shutil.copytree(locate("nano").config.parent, tmp_path / "nano")
    weights = torch.load(folder / "model.pth")
    state = weights.get("model", weights)
    name = next(name for name in state if name.endswith("h.0.attn.c_proj.bias"))
    state[name] = state[name].float() + 3000
    torch.save(weights, folder / "model.pth")
    assert main(["check", f"--model={folder}"]) == 1
    assert any(
        re.match("half precision: xtts_latents.*dtype", each) for each in failed(capsys.readouterr().out)
    )


def test_a_checkpoint_that_does_not_load_is_named(tmp_path, capsys):
    folder = shutil.copytree(locate("nano").config.parent, tmp_path / "nano")
    (folder / "model.pth").write_bytes((folder / "model.pth").read_bytes()[:100_000])
    assert main(["check", f"--model={folder}"]) == 1
    output = capsys.readouterr().out
    [failure] = failed(output)
    assert failure.startswith("checkpoint: ") and "model.pth" in output
