"""Tritone's models, configured for a tritonserver that someone else runs."""

import re
import sys
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from tritonclient.grpc.model_config_pb2 import ModelConfig, ModelInstanceGroup

from tritone import families
from tritone.core.errors import InvalidArgumentError, quoted
from tritone.families.base import Family
from tritone.server import configs, packing, placing, repository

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

    chosen: Sequence[Family]
    prefix: str = ""
    gpus: Mapping[str, Sequence[int]] = field(default_factory=dict)
    instances: Mapping[str, int] = field(default_factory=dict)
    parameters: Mapping[str, str] = field(default_factory=dict)
    pack: bool = False

    @property
    def _packages(self) -> Path:
        """Where packed packages go: inside a model, since Triton takes every top-level folder for one."""
        return Path(self.prefix + self.chosen[0].engine.model, "packages")

    def write(self, folder: Path, replace: bool = False) -> list[str]:
        """Add the models to the repository `folder`, all or none, and return their names."""
        sources, models = families.folders(self.chosen), configurations(self.chosen)
        self._check(models)
        # A server that polls the folder must find an ensemble's steps before the ensemble.
        order = sorted(models, key=lambda name: models[name].HasField("ensemble_scheduling"))
        names = [self.prefix + name for name in order]
        self._check_keeps_packages(folder, names)
        with placing.staged(folder, names, replace) as stage:
            for name in order:
                self._write_model(stage, sources[name], models[name])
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
            ("a model that can use a GPU", self.gpus, gpu_models(self.chosen)),
            ("a model with instances", self.instances, [n for n in models if models[n].instance_group]),
            ("a parameter", self.parameters, {key for model in models.values() for key in model.parameters}),
        ]
        for kind, given, known in choices:
            if unknown := sorted(given.keys() - set(known)):
                raise InvalidArgumentError(f"{quoted(unknown[0])} is not {kind}: {', '.join(sorted(known))}")

    def _check_keeps_packages(self, folder: Path, names: Sequence[str]) -> None:
        """Refuse to replace a model that holds the packages of an earlier export's other models."""
        emptied = set(names) - ({self._packages.parent.name} if self.pack else set())
        for model in families.folders(families.installed().values()):
            if (name := self.prefix + model) in names:
                continue
            packages = packing.packages_of(folder / name / "environment")
            if packages and packages.parent.name in emptied:
                raise InvalidArgumentError(
                    f"{folder / name} needs the packages in {packages.parent.name}: give --pack-env "
                    "and the earlier export's --families, or remove that model"
                )

    def _write_model(self, stage: Path, source: Path, config: ModelConfig) -> None:
        name, target = source.name, stage / f"{self.prefix}{source.name}"
        (target / "1").mkdir(parents=True)
        for step in config.ensemble_scheduling.step:  # the other models take the prefix from their own names
            step.model_name = self.prefix + step.model_name
        if name in self.gpus:
            kind = f"KIND_GPU gpus: {list(self.gpus[name])}" if self.gpus[name] else "KIND_CPU"
            configs.set_group(config, f"kind: {kind} count: {config.instance_group[0].count}")
        if name in self.instances:
            config.instance_group[0].count = self.instances[name]
        for key in self.parameters.keys() & config.parameters.keys():
            config.parameters[key].string_value = self.parameters[key]
        if config.backend == "python":
            code = _PREAMBLE + (source / "1/model.py").read_text("utf-8")
            if self.pack:
                version = sys.version_info[:2]
                code = _PYTHON_CHECK.format(version=version, name="{}.{}".format(*version)) + code
                packing.write_environment(target / "environment", stage / self._packages)
                config.parameters["EXECUTION_ENV_PATH"].string_value = "$$TRITON_MODEL_DIRECTORY/environment"
            (target / "1/model.py").write_text(code, "utf-8")
        else:
            (target / "1/.gitkeep").touch()  # git and object stores drop an empty folder
        configs.write(target, config, source)


def configurations(chosen: Collection[Family]) -> dict[str, ModelConfig]:
    return {name: configs.read(folder) for name, folder in families.folders(chosen).items()}


def gpu_models(chosen: Collection[Family]) -> list[str]:
    return [
        name
        for name, model in configurations(chosen).items()
        if any(group.kind == ModelInstanceGroup.KIND_AUTO for group in model.instance_group)
    ]
