"""Which checkpoint a server gets. Every command imports this, also where torch is not installed."""

import sys

from tritone.checkpoints import hub
from tritone.families.xtts.checkpoint import Checkpoint, licence
from tritone.families.xtts.checkpoint.files import BUILT_IN, PUBLISHED, locate


def choose_model(ref: str | None) -> str:
    """Download and check the model here, where a user sees the progress and can answer a question."""
    if not (ref or licence.accepted()):
        advice = f"To clone voices: --model {PUBLISHED}"
        print(f"Using {BUILT_IN}, the small built-in model. {advice}", file=sys.stderr)
        ref = BUILT_IN
    return Checkpoint(ref or PUBLISHED).files.ref


def name_model(ref: str | None) -> str:
    """For an export. Another machine opens it, so a hub id is not downloaded and a path is made absolute."""
    ref = ref or BUILT_IN
    return ref if ref == BUILT_IN or hub.is_hub_id(ref) else locate(ref).ref


def is_built_in(ref: str) -> bool:
    return ref == locate(BUILT_IN).ref
