"""A Piper voice, opened up at the point where it decides how long each symbol lasts."""

import json
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

from tritone.core.tensors import Array

VOICES = {"lj": "ljspeech", "john": "john"}  # our name for each voice, and Piper's
RATE, FRAME = 22050, 256


def path_of(folder: Path, voice: str) -> Path:
    return folder / f"en_US-{VOICES[voice]}-medium.onnx"


def symbol_ids(folder: Path) -> dict[str, int]:
    """The voices share them."""
    config = json.loads(Path(f"{path_of(folder, 'john')}.json").read_bytes())
    return {symbol: number for symbol, [number] in config["phoneme_id_map"].items()}


class Teacher:
    def __init__(self, path: Path) -> None:
        timing, speech = onnx.load(path), onnx.load(path)
        [rounding] = (node for node in speech.graph.node if node.op_type == "Ceil")
        [natural], [self._frames] = rounding.input, rounding.output
        timing.graph.output[0].CopyFrom(_real(natural))
        speech.graph.node.remove(rounding)
        speech.graph.input.append(_real(self._frames))
        self._timing, self._speech = _session(timing), _session(speech)

    def frames(self, ids: Array) -> Array:
        """How long the voice would hold each symbol."""
        return np.ceil(self._timing.run(None, _inputs(ids))[0].ravel())

    def speak(self, ids: Array, frames: Array, noise: float = 0) -> Array:
        """With no noise, the sound follows from the symbols, and a student can predict it."""
        given = _inputs(ids, noise) | {self._frames: frames.astype(np.float32)[None, None]}
        return np.ravel(self._speech.run(None, given)[0])


def _inputs(ids: Array, noise: float = 0) -> dict[str, Array]:
    return {
        "input": ids[None],
        "input_lengths": np.array([len(ids)]),
        "scales": np.array([noise, 1, 0], np.float32),
    }


def _real(name: str) -> onnx.ValueInfoProto:
    return onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None)


def _session(model: onnx.ModelProto) -> onnxruntime.InferenceSession:
    """Of just the nodes that the output needs."""
    needed = {model.graph.output[0].name}
    for index, node in reversed(list(enumerate(model.graph.node))):
        if needed.isdisjoint(node.output):
            del model.graph.node[index]
        else:
            needed.update(node.input)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    return onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
