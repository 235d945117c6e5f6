"""What `tritone serve` gives tritonserver, for the families and the profile that were chosen."""

import argparse
import compileall
import contextlib
import json
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from tritone import families
from tritone.core.errors import InvalidArgumentError
from tritone.core.liveness import MODELS_OFF, PROBE
from tritone.families.base import Family, shipped_repository
from tritone.server.repository import assembled, loading
from tritone.server.watchdog import Probe

# Tensors pass between the stages in host memory, so Triton's own GPU pool can go.
_NO_POOLS = ["--cuda-memory-pool-byte-size=0:0", "--pinned-memory-pool-byte-size=0"]
# So that a failed model can be loaded again. In its explicit mode, Triton would let any caller load code.
_POLL = ["--model-control-mode=poll", "--repository-poll-secs=1"]
_SPEECH_PROBE = {"text": "Hello.", "max_tokens": 1, "parameters": {PROBE: True}}
_SUMMARY_PROBE = {"text": "Hello.", "num_beams": 1, "max_new_tokens": 2, "parameters": {PROBE: True}}


class Plan:
    def __init__(self, chosen: Sequence[Family], small: bool, own: Path | None, flags: Sequence[str]) -> None:
        """`own` is the operator's repository, if there is one, and `flags` are theirs for tritonserver."""
        self._chosen, self._small, self._own = chosen, small, own
        on = families.folders(chosen)
        omitted = {model for family in chosen for model in family.small.omits}
        self.flags = (_NO_POOLS + loading(name for name in on if name not in omitted)) * small + [*flags]
        given = _read(self.flags)
        if not (own or given.model_control_mode or given.model_repository):
            self.flags = _POLL + self.flags
        self._given = given = _read(self.flags)
        self.reloads = not own and given.model_control_mode.lower() == "poll"
        self._every = families.folders(families.installed().values())
        names_models = given.model_control_mode.lower() == "explicit" and "*" not in given.load_model
        self.off = [] if names_models else sorted(self._every.keys() - on.keys())
        if own:
            self._check(own)

    def variables(self) -> dict[str, str]:
        """The server's environment variables, without those that the operator has set."""
        wanted: dict[str, object] = {}
        for family in self._chosen:
            beside: list[Mapping[str, object]] = [family.beside.get(other.name, {}) for other in self._chosen]
            for variables in [family.small.variables] if self._small else beside:
                wanted |= variables
        unset = {name: json.dumps(value) for name, value in wanted.items() if name not in os.environ}
        return unset | {MODELS_OFF: ",".join(self.off)}

    def probes(self) -> list[Probe]:
        """The least work that passes through all of each family's stages."""
        return [
            Probe(family.name, _SPEECH_PROBE if family.speech else _SUMMARY_PROBE, family.models)
            for family in self._chosen
        ]

    @contextlib.contextmanager
    def repository(self) -> Iterator[Path]:
        models = {path.name: path for path in shipped_repository().iterdir()} | self._every
        models = {name: path for name, path in models.items() if name not in self.off}
        groups = {
            name: group for each in self._chosen for name, group in each.small.groups.items() if self._small
        }
        with contextlib.nullcontext(self._own) if self._own else assembled(models, groups) as folder:
            if self._given.model_control_mode.lower() == "poll":
                # Or the stubs would write this bytecode, which Triton would take for an edit.
                for file in folder.glob("*/*/model.py"):
                    compileall.compile_file(file, quiet=2)
            yield folder

    def _check(self, own: Path) -> None:
        """An operator's repository can predate a family, or have only some models, with a prefix."""
        if not own.is_dir():
            raise InvalidArgumentError(f"the repository {own} is not a folder")
        for family in self._chosen:
            if not (family.default or any(own.glob(f"*{family.name}*")) or self._given.model_repository):
                raise InvalidArgumentError(
                    f"{own} has no model of the family {family.name}: copy them from {family.repository}"
                )


def _read(flags: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser("tritonserver", add_help=False, allow_abbrev=False)
    parser.add_argument("--model-control-mode", default="")
    parser.add_argument("--load-model", action="append", default=[])
    parser.add_argument("--model-repository", "--model-store")
    return parser.parse_known_args(flags)[0]
