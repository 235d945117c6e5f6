"""With NumPy 2, the stub in NVIDIA's wheel corrupts tensors unless the launcher has corrected it."""

import numpy as np

from support import infer
from tritone.server.address import Address
from tritone.server.process import Server

TYPES = {"BOOL": bool, "INT8": "i1", "INT32": "i4", "INT64": "i8", "FP16": "f2", "FP32": "f4", "FP64": "f8"}
ECHO = """
import triton_python_backend_utils as pb

class TritonPythonModel:
    def execute(self, requests):
        return [
            pb.InferenceResponse([pb.Tensor(f"out_{t.name()}", t.as_numpy().copy()) for t in r.inputs()])
            for r in requests
        ]
"""


def test_every_type_comes_back_exactly(tmp_path):
    numbers = np.random.default_rng(0).integers(-2, 100, (3, 50))
    sent = {name: numbers.astype(dtype) for name, dtype in TYPES.items()}
    sent["STRING"] = np.array([[b"", "né".encode(), b"\0\xff\0"]], object)
    folder = tmp_path / "repository/echo"
    (folder / "1").mkdir(parents=True)
    (folder / "1/model.py").write_text(ECHO)
    tensors = [
        f'{side} {{ name: "{prefix}{name}" data_type: TYPE_{name} dims: [-1, -1] }}'
        for name in sent
        for side, prefix in (("input", ""), ("output", "out_"))
    ]
    (folder / "config.pbtxt").write_text("\n".join(['backend: "python"', *tensors]))
    with Server(Address.private(), folder.parent, {}, log=tmp_path / "log") as server:
        received = infer(server, "echo", **sent)
    assert {name: received[f"out_{name}"].tolist() for name in sent} == {
        n: a.tolist() for n, a in sent.items()
    }
