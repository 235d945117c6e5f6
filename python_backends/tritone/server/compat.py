"""The config.pbtxt of an entry model with the tensors of the CosyVoice, Spark-TTS and F5-TTS runtimes."""

from google.protobuf import text_format
from tritonclient.grpc.model_config_pb2 import ModelConfig

HEADER = "# Speech for the clients of CosyVoice, Spark-TTS and F5-TTS.\n"

_CONTRACT = """
max_batch_size: 1
input [
  { name: "target_text" data_type: TYPE_STRING dims: [1] },
  { name: "reference_wav" data_type: TYPE_FP32 dims: [-1] optional: true },
  { name: "reference_wav_len" data_type: TYPE_INT32 dims: [1] optional: true },
  { name: "reference_text" data_type: TYPE_STRING dims: [1] optional: true }
]
output [{ name: "waveform" data_type: TYPE_FP32 dims: [-1] }]
"""
# Those of the entry model's single-valued inputs that have no meaning here, or are above already.
_DROPPED = ("text", "task", "input_audio", "response_format", "word_timestamps", "reference_text")
# No tensor states these. The clients go by the model's name.
_DEFAULTS = {
    "compat_reference_rate": "16000",
    "compat_waveform_rate": "24000",
    "compat_overlap_samples": "0",
    "compat_language": "auto",
    "compat_voice": "",
}
_BY_NAME = {
    "f5_tts": {"compat_reference_rate": "24000"},
    "spark_tts": {"compat_waveform_rate": "16000", "compat_overlap_samples": "1600"},
}


def configuration(name: str, entry: ModelConfig) -> ModelConfig:
    """The model `name`, which does the work of `entry` and keeps its settings as optional inputs."""
    config = ModelConfig()
    config.CopyFrom(entry)
    del config.input[:], config.output[:]
    text_format.Merge(_CONTRACT, config)
    config.input.extend(each for each in entry.input if each.dims == [1] and each.name not in _DROPPED)
    for key, value in (_DEFAULTS | _BY_NAME.get(name, {})).items():
        config.parameters[key].string_value = value
    if any(each.name == "reference_text" for each in entry.input):
        config.parameters["compat_transcript"].string_value = "true"
    return config
