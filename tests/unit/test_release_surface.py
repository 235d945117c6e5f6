"""Every tensor, flag and client signature of the release is still there. Later ones may add to them."""

import copy
import json

import pytest
from google.protobuf import text_format
from tritonclient.grpc.model_config_pb2 import ModelConfig

from support import ROOT
from support.release import python

SURFACE = ROOT / "tests/support/surface.py"


@pytest.fixture(scope="module")
def surfaces(release):
    then, now = json.loads(release.python(SURFACE)), json.loads(python(SURFACE))
    assert then["package"] != now["package"]
    return then, now


def configs(repository):
    files = repository.glob("*/config.pbtxt")
    return {file.parent.name: text_format.Parse(file.read_text(), ModelConfig()) for file in files}


def required(tensor):
    tensor = copy.deepcopy(tensor)
    tensor.optional = False
    return tensor


def test_models_tensors_and_parameters(release):
    released, current = configs(release.repository), configs(ROOT / "model_repository")
    assert len(released) == 19
    for name, then in released.items():
        now = current[name]
        taken = [*now.input, *map(required, now.input)]  # an input may have become optional
        assert [each for each in then.input if each not in taken] == [], name
        assert [each for each in now.input if each not in then.input and not each.optional] == [], name
        assert [each for each in then.output if each not in now.output] == [], name
        assert then.parameters.keys() <= now.parameters.keys(), name
        assert then.model_transaction_policy == now.model_transaction_policy, name
        assert then.max_batch_size == now.max_batch_size, name


def test_flags(surfaces):
    released, current = (surface["commands"] for surface in surfaces)
    assert "--mimo-tokenizer" in released["tritone serve"] and "--prefix" in released["gateway"]
    for command, then in released.items():
        now = current[command]
        for flag, before in then.items():
            assert set(before["choices"]) <= set(now[flag]["choices"]), (command, flag)
            assert before | {"choices": 0} == now[flag] | {"choices": 0}, (command, flag)
        assert [flag for flag in now.keys() - then.keys() if now[flag]["required"]] == [], command


def test_client_signatures(surfaces):
    def positional(parameters):
        return [each for each in parameters if each[1].startswith("POSITIONAL")]

    released, current = (surface["client"] for surface in surfaces)
    assert "converse" in released["AsyncClient"]["methods"]
    for name, then in released.items():
        now = current[name]
        assert set(then["bases"]) <= set(now["bases"]), name
        assert set(then["attributes"]) <= set(now["attributes"]), name
        assert then["awaited"].items() <= now["awaited"].items(), name
        for method, before in then["methods"].items():
            after = now["methods"][method]
            assert [each for each in before if each not in after] == [], (name, method)
            assert positional(after)[: len(positional(before))] == positional(before), (name, method)
            assert [each for each in after if each not in before and each[2] is None] == [], (name, method)
