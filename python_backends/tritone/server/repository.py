"""The model repository, and copies of it with other placements."""

import re
import shutil
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from google.protobuf.text_encoding import CEscape

from tritone.server.families import DEFAULT, is_on

# Variables that the models need before they import anything. They share the cores, so no thread may spin.
STAGE_DEFAULTS = {"OMP_WAIT_POLICY": "PASSIVE", "TOKENIZERS_PARALLELISM": "false"}


def default_repository() -> Path:
    package = Path(__file__).resolve().parents[1]
    installed = package / "model_repository"
    return installed if installed.is_dir() else package.parents[1] / "model_repository"


def models_of(families: Collection[str] = DEFAULT) -> list[str]:
    """The models that come with Tritone and need no other family than these."""
    names = sorted(file.parent.name for file in default_repository().glob("*/config.pbtxt"))
    return [name for name in names if is_on(name, families)]


def loading(models: Iterable[str]) -> list[str]:
    """The flags with which tritonserver loads just these models."""
    return ["--model-control-mode=explicit", *(f"--load-model={model}" for model in models)]


def copy_repository(folder: Path, groups: Mapping[str, str], families: Collection[str] = DEFAULT) -> Path:
    """`groups` gives some models another instance group, such as `kind: KIND_CPU count: 2`."""
    for model in models_of(families):
        shutil.copytree(default_repository() / model, folder / model, dirs_exist_ok=True)
    for model, group in groups.items():
        config = folder / model / "config.pbtxt"
        config.write_text(with_group(config.read_text("utf-8"), group), "utf-8")
    return folder


def with_group(config: str, group: str) -> str:
    """Configurations are edited as text, here and below, so that operators keep their comments."""
    return re.sub(r"(?m)^instance_group .*", f"instance_group [{{ {group} }}]", config)


def with_parameter(config: str, name: str, value: str) -> str:
    start = f'parameters {{ key: "{name}" '
    line = f'{start}value {{ string_value: "{CEscape(value.encode(), as_utf8=False)}" }} }}'
    edited, found = re.subn(rf"(?m)^{re.escape(start)}.*", lambda _: line, config)
    return edited if found else f"{config}{line}\n"


def with_prefix(config: str, prefix: str) -> str:
    """Only an ensemble names other models. The rest take the prefix from their own names."""
    return config.replace('model_name: "', f'model_name: "{prefix}')
