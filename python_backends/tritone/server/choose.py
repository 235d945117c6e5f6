"""Which checkpoint a server gets. Every command imports this, also where torch is not installed."""

import sys
from importlib import import_module
from importlib.util import find_spec

from tritone import hub
from tritone.xtts import licence
from tritone.xtts.files import BUILT_IN, PUBLISHED, locate


def choose_model(ref: str | None) -> str:
    """Download and check the model here, where a user sees the progress and can answer a question."""
    from tritone.xtts.checkpoint import Checkpoint

    if not (ref or licence.accepted()):
        print(
            f"Using {BUILT_IN}, the small built-in model. To clone voices: --model {PUBLISHED}",
            file=sys.stderr,
        )
        ref = BUILT_IN
    return Checkpoint(ref or PUBLISHED).files.ref


def name_model(ref: str | None) -> str:
    """Another machine opens it, so a hub id is not downloaded here and a path must not be relative."""
    ref = ref or BUILT_IN
    return ref if ref == BUILT_IN or hub.is_hub_id(ref) else locate(ref).ref


def choose_from(module: str, published: str, ref: str | None) -> str:
    """`choose_model` for a checkpoint in the layout of `transformers`, which `module` opens."""
    return str(import_module(module).Checkpoint(ref or published).ref)


def name_from(module: str, published: str, ref: str | None) -> str:
    ref = ref or published
    if hub.is_hub_id(ref):
        return ref
    # With the client alone, only the files' presence can be checked.
    return choose_from(module, published, ref) if find_spec("vllm") else str(hub.fetch_transformers(ref))
