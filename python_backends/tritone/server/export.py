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
from tritone.server import compat, configs, packing, placing, repository

_PREFIX = re.compile(r"([A-Za-z0-9][A-Za-z0-9_.-]{0,63})?")
_NAME_RULE = "must be at most 64 ASCII letters, digits, '_', '.' and '-', and start with a letter or a digit"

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
    # Models with other runtimes' tensors, which take no prefix, and the entry model that each stands for.
    compat: Mapping[str, str] = field(default_factory=dict)

    @property
    def _packages(self) -> Path:
        """Where packed packages go: inside a model, since Triton takes every top-level folder for one."""
        return Path(self.prefix + self.chosen[0].engine.model, "packages")

    def write(self, folder: Path, replace: bool = False) -> list[str]:
        """Add the models to the repository `folder`, all or none, and return their names."""
        sources, models = families.folders(self.chosen), configurations(self.chosen)
        for name, entry in self._compat_entries(models).items():
            sources[name], models[name] = sources[entry], compat.configuration(name, models[entry])
        self._check(models)
        # A server that polls the folder must find an ensemble's steps before the ensemble.
        order = sorted(models, key=lambda name: models[name].HasField("ensemble_scheduling"))
        names = [self._full_name(name) for name in order]
        self._check_keeps_packages(folder, names)
        with placing.staged(folder, names, replace) as stage:
            for name in order:
                self._write_model(stage, name, sources[name], models[name])
            if self.pack:
                packing.copy_packages(stage / self._packages)
        return names

    def _full_name(self, name: str) -> str:
        return name if name in self.compat else self.prefix + name

    def _compat_entries(self, models: Collection[str]) -> dict[str, str]:
        """`compat`, checked. An empty entry model means the first family's whole one."""
        cloning = [family for family in self.chosen if family.speech and family.speech.cloning]
        entries = [model for family in cloning for model in family.entry_models]
        for name, entry in self.compat.items():
            if not (name and _PREFIX.fullmatch(name)):
                raise InvalidArgumentError(f"the name {quoted(name)} {_NAME_RULE}")
            if name in models or name.removeprefix(self.prefix) in models:
                raise InvalidArgumentError(f"{name} is one of Tritone's models: give --compat another name")
            if not entries:
                raise InvalidArgumentError("--compat needs a family that clones voices: see --families")
            if entry and entry not in entries:
                raise InvalidArgumentError(
                    f"{quoted(entry)} is not a model for --compat: {', '.join(entries)}"
                )
        return {name: entry or entries[0] for name, entry in self.compat.items()}

    def _check(self, models: Mapping[str, ModelConfig]) -> None:
        if not _PREFIX.fullmatch(self.prefix):
            raise InvalidArgumentError(f"the prefix {quoted(self.prefix)} {_NAME_RULE}")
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
        for name in placing.exported(folder):
            if name in names:
                continue
            packages = packing.packages_of(folder / name / "environment")
            if packages and packages.parent.name in emptied:
                raise InvalidArgumentError(
                    f"{folder / name} needs the packages in {packages.parent.name}: give --pack-env "
                    "and the earlier export's --families and --compat, or remove that model"
                )

    def _write_model(self, stage: Path, name: str, source: Path, config: ModelConfig) -> None:
        target = stage / self._full_name(name)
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
        if name in self.compat:
            config.parameters["compat_for"].string_value = self.prefix + source.name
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
        configs.write(target, config, source, compat.HEADER if name in self.compat else "")


def configurations(chosen: Collection[Family]) -> dict[str, ModelConfig]:
    return {name: configs.read(folder) for name, folder in families.folders(chosen).items()}


def gpu_models(chosen: Collection[Family]) -> list[str]:
    return [
        name
        for name, model in configurations(chosen).items()
        if any(group.kind == ModelInstanceGroup.KIND_AUTO for group in model.instance_group)
    ]
