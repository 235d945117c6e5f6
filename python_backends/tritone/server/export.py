"""Tritone's models, configured for a tritonserver that someone else runs."""

import re
import sys
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from google.protobuf import text_format
from tritonclient.grpc.model_config_pb2 import ModelConfig, ModelInstanceGroup

from tritone.errors import InvalidArgumentError, quoted
from tritone.server import packing, placing, repository
from tritone.server.families import DEFAULT, FAMILIES

_PREFIX = re.compile(r"([A-Za-z0-9][A-Za-z0-9_.-]{0,63})?")

_DEFAULTS = (
    f'os.environ.setdefault("{key}", "{value}")\n' for key, value in repository.STAGE_DEFAULTS.items()
)
_PREAMBLE = f"import os\n\n{''.join(_DEFAULTS)}\n"
_PYTHON_CHECK = """import sys

if sys.version_info[:2] != {version}:
    raise ImportError(f"these packages were packed for Python {name}, but Triton has {{sys.version}}")

"""


@dataclass(frozen=True)
class Export:
    """Models go by their names without the prefix. A model with an empty list of GPUs runs on the CPU."""

    prefix: str = ""
    gpus: Mapping[str, Sequence[int]] = field(default_factory=dict)
    instances: Mapping[str, int] = field(default_factory=dict)
    parameters: Mapping[str, str] = field(default_factory=dict)
    pack: bool = False
    families: Sequence[str] = DEFAULT

    @property
    def _packages(self) -> Path:
        """Inside a model, since Triton takes every folder of a repository for one."""
        return Path(self.prefix + FAMILIES[self.families[0]].engine, "packages")

    def write(self, folder: Path, replace: bool = False) -> list[str]:
        """Add the models to the repository `folder`, all or none, and return their names."""
        models = configurations(self.families)
        self._check(models)
        # A server that polls the folder must find an ensemble's steps before the ensemble.
        order = sorted(models, key=lambda name: models[name].HasField("ensemble_scheduling"))
        names = [self.prefix + name for name in order]
        self._check_keeps_packages(folder, names)
        with placing.staged(folder, names, replace) as stage:
            for name in order:
                self._write_model(stage, name, models[name])
            if self.pack:
                packing.copy_packages(stage / self._packages)
        return names

    def _check(self, models: Mapping[str, ModelConfig]) -> None:
        if not _PREFIX.fullmatch(self.prefix):
            raise InvalidArgumentError(
                f"the prefix {quoted(self.prefix)} must be at most 64 ASCII letters, digits, '_', '.' "
                "and '-', and start with a letter or a digit"
            )
        choices = [
            ("a model that can use a GPU", self.gpus, gpu_models(self.families)),
            ("a model with instances", self.instances, [n for n in models if models[n].instance_group]),
            ("a parameter", self.parameters, {key for model in models.values() for key in model.parameters}),
        ]
        for kind, given, known in choices:
            if unknown := sorted(given.keys() - set(known)):
                raise InvalidArgumentError(f"{quoted(unknown[0])} is not {kind}: {', '.join(sorted(known))}")

    def _check_keeps_packages(self, folder: Path, names: Sequence[str]) -> None:
        """Models of an earlier export that stay can have their packages in a model that goes."""
        emptied = set(names) - ({self._packages.parent.name} if self.pack else set())
        for model in repository.models_of(FAMILIES):
            if (name := self.prefix + model) in names:
                continue
            packages = packing.packages_of(folder / name / "environment")
            if packages and packages.parent.name in emptied:
                raise InvalidArgumentError(
                    f"{folder / name} needs the packages in {packages.parent.name}: give --pack-env "
                    "and the earlier export's --families, or remove that model"
                )

    def _write_model(self, stage: Path, name: str, model: ModelConfig) -> None:
        source, target = repository.default_repository() / name, stage / f"{self.prefix}{name}"
        (target / "1").mkdir(parents=True)
        config = repository.with_prefix((source / "config.pbtxt").read_text("utf-8"), self.prefix)
        if name in self.gpus or name in self.instances:
            config = repository.with_group(config, self._group(name, model.instance_group[0]))
        for key, value in self.parameters.items():
            if key in model.parameters:
                config = repository.with_parameter(config, key, value)
        if model.backend == "python":
            code = _PREAMBLE + (source / "1/model.py").read_text("utf-8")
            if self.pack:
                version = sys.version_info[:2]
                code = _PYTHON_CHECK.format(version=version, name="{}.{}".format(*version)) + code
                packing.write_environment(target / "environment", stage / self._packages)
                path = "$$TRITON_MODEL_DIRECTORY/environment"
                config = repository.with_parameter(config, "EXECUTION_ENV_PATH", path)
            (target / "1/model.py").write_text(code, "utf-8")
        else:
            (target / "1/.gitkeep").touch()  # git and object stores drop an empty folder
        (target / "config.pbtxt").write_text(config, "utf-8")

    def _group(self, name: str, default: ModelInstanceGroup) -> str:
        kind = ModelInstanceGroup.Kind.Name(default.kind)
        if name in self.gpus:
            kind = f"KIND_GPU gpus: {list(self.gpus[name])}" if self.gpus[name] else "KIND_CPU"
        return f"kind: {kind} count: {self.instances.get(name, default.count)}"


def configurations(families: Collection[str] = DEFAULT) -> dict[str, ModelConfig]:
    files = [
        repository.default_repository() / name / "config.pbtxt" for name in repository.models_of(families)
    ]
    return {file.parent.name: text_format.Parse(file.read_text("utf-8"), ModelConfig()) for file in files}


def gpu_models(families: Collection[str]) -> list[str]:
    return [
        name
        for name, model in configurations(families).items()
        if any(group.kind == ModelInstanceGroup.KIND_AUTO for group in model.instance_group)
    ]
