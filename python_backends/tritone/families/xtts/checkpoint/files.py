"""Which files make up a checkpoint, in each of the layouts that people have."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from tritone.checkpoints import hub
from tritone.core.errors import CheckpointError
from tritone.families.xtts.checkpoint import licence

BUILT_IN = "nano"
PUBLISHED = "coqui/XTTS-v2"
_PUBLISHED_REVISION = "6c2b0d75eae4b7047358e3b6bd9325f857d43f77"
_AURALIS = ["AstraMindAI/xttsv2", "AstraMindAI/xtts2-gpt"]  # the same weights, under the same licence
_AURALIS_FILES = ["xtts-v2.safetensors", "gpt2_model.safetensors"]
_DOWNLOADS = ["*.json", "speakers_xtts.pth", *(f"*{name}" for name in _AURALIS_FILES)]


@dataclass(frozen=True)
class Files:
    ref: str  # names these same files with no need of the hub
    weights: list[Path]
    config: Path
    vocab: Path
    speakers: Path | None


def locate(ref: str) -> Files:
    """`ref` is a folder, a weights file, a hub id or `nano`. Auralis's two halves can be joined by `+`."""
    if ref == BUILT_IN:  # a folder of that name is ./nano
        ref = str(Path(__file__).with_name(BUILT_IN))
    parts = [ref] if Path(ref).exists() else ref.split("+")
    if ref.lower() == _AURALIS[0].lower() and hub.is_hub_id(ref):
        parts = _AURALIS
    paths = [_fetch(part) for part in parts]
    roots = [path if path.is_dir() else path.parent for path in paths]
    folders = [root / inner for root in roots for inner in ("", "core_xttsv2", "gpt")]
    folders += [root.parent / "gpt" for root in roots if root.name == "core_xttsv2"]

    def find(*names: str) -> Path | None:
        return next(
            (folder / name for name in names for folder in folders if (folder / name).is_file()), None
        )

    def need(*names: str) -> Path:
        if found := find(*names):
            return found
        raise CheckpointError(f"model {ref!r} has no {' or '.join(names)}")

    if paths[0].is_file():
        weights = paths[:1]
    elif find(*_AURALIS_FILES):
        weights = [need(name) for name in _AURALIS_FILES]
    else:
        weights = [need(*_by_preference(path.name for path in roots[0].iterdir()))]
    folders.insert(0, weights[0].parent)
    config = need("config.json")
    # A training run's folder has no vocabulary of its own; its configuration says where one is.
    trained_with = hub.read_json(config).get("model_args", {}).get("tokenizer_file")
    vocab = need("tokenizer.json" if len(weights) > 1 else "vocab.json", trained_with or "vocab.json")
    return Files("+".join(map(str, paths)), weights, config, vocab, find("speakers_xtts.pth"))


def _fetch(ref: str) -> Path:
    if hub.is_hub_id(ref) and ref.lower() in (name.lower() for name in (PUBLISHED, *_AURALIS)):
        licence.require()
    if ref.lower() == PUBLISHED.lower():
        return hub.fetch(ref, [*_DOWNLOADS, "model.pth"], _PUBLISHED_REVISION)
    path = hub.fetch(ref, _DOWNLOADS)
    names = hub.file_names(ref) if hub.is_hub_id(ref) else []
    # A fine-tune can hold a dozen checkpoints of 5 GB each, of which one is used.
    best = [name for name in _by_preference(names) if name in names][:1]
    return hub.fetch(ref, _DOWNLOADS + best) if best else path


def _by_preference(names: Iterable[str]) -> list[str]:
    """The names that weights can have: a training run's best models, then its checkpoints, newest first."""
    matches = filter(None, (re.fullmatch(r"(best_model|checkpoint)_(\d+)\.pth", name) for name in names))
    numbered = [match[0] for match in sorted(matches, key=lambda m: (m[1], -int(m[2])))]
    return ["best_model.pth", *numbered, "model.pth"]
