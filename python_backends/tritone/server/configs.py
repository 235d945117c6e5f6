"""Reading and writing a model's config.pbtxt."""

import itertools
from pathlib import Path

from google.protobuf import text_format
from tritonclient.grpc.model_config_pb2 import ModelConfig

_FILE = "config.pbtxt"


def read(model: Path) -> ModelConfig:
    return text_format.Parse((model / _FILE).read_bytes(), ModelConfig())


def write(model: Path, config: ModelConfig, source: Path, header: str = "") -> None:
    """The parser drops comments. The first one of `source` says what the model is, so it is kept."""
    lines = (source / _FILE).read_text("utf-8").splitlines(keepends=True)
    header = header or "".join(itertools.takewhile(lambda line: line.startswith("#"), lines))
    body = text_format.MessageToString(config, as_utf8=False, use_short_repeated_primitives=True)
    (model / _FILE).write_text(header + body, "utf-8")


def set_group(config: ModelConfig, group: str) -> None:
    """`group` is such as `kind: KIND_CPU count: 2`."""
    del config.instance_group[:]
    text_format.Parse(group, config.instance_group.add())
