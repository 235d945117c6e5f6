"""A checkpoint's tensors by name, checked against the modules that they fill."""

from pathlib import Path
from typing import Self, TypeVar

from torch import Tensor, nn

from tritone.checkpoints import hub, safe_load
from tritone.core.errors import CheckpointError

_Module = TypeVar("_Module", bound=nn.Module)


class Weights(dict[str, Tensor]):
    family = "the right model"
    _prefix = ""  # what `under` took off the names, which errors give in full

    def __missing__(self, name: str) -> Tensor:
        raise CheckpointError(
            f"the checkpoint has no tensor named {self._prefix}{name}: is it {self.family}?"
        )

    @classmethod
    def of_transformers(cls, folder: Path) -> Self:
        """From one file or from shards, as `save_pretrained` writes them."""
        for single in (folder / "model.safetensors", folder / "pytorch_model.bin"):
            if single.exists():
                return cls(safe_load.load(single))
            if (index := single.with_name(f"{single.name}.index.json")).exists():
                shards = {folder / Path(name).name for name in hub.read_json(index)["weight_map"].values()}
                if lost := sorted(shard.name for shard in shards if not shard.exists()):
                    raise CheckpointError(f"{index} lists {lost[0]}, which is missing")
                return cls(item for shard in sorted(shards) for item in safe_load.load(shard).items())
        raise CheckpointError(f"{folder} has shards of weights, but no index of them")

    def under(self, prefix: str) -> Self:
        """The tensors whose names start with `prefix`, without it."""
        part = type(self)(
            (name.removeprefix(prefix), t) for name, t in self.items() if name.startswith(prefix)
        )
        part._prefix = self._prefix + prefix
        return part

    def count(self, prefix: str) -> int:
        """How many numbered modules there are under `prefix`."""
        return len({name.removeprefix(prefix).partition(".")[0] for name in self if name.startswith(prefix)})

    def shaped(self, name: str, shape: tuple[int, ...]) -> Tensor:
        if self[name].shape != shape:
            raise CheckpointError(
                f"the checkpoint's {self._prefix}{name} has shape {list(self[name].shape)}, but its "
                f"config.json and vocabulary call for {list(shape)}"
            )
        return self[name]

    def matching(self, module: nn.Module) -> Self:
        """Exactly the tensors that `module` needs, checked against its shapes."""
        return type(self)((name, self.shaped(name, t.shape)) for name, t in module.state_dict().items())

    def fill(self, module: _Module) -> _Module:
        module.load_state_dict(self.matching(module), assign=True)
        return module.eval().requires_grad_(False)
