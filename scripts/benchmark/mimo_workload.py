"""What both sides of the MiMo-Audio benchmark are asked for."""

import statistics
from pathlib import Path

import numpy as np

from tritone.cli.bench.workload import sentences
from tritone.core.tensors import Array
from tritone.families.mimo.checkpoint import Checkpoint

TEXTS = sentences()
# The random model says 5 text tokens and 5 groups in turn, so 125 positions are about 10 s of speech.
RUN, POSITIONS = 5, 125
POSITIONS_PER_CHARACTER = POSITIONS / statistics.mean(map(len, TEXTS))
TEXT_SAMPLING = {"temperature": 0.6, "top_k": 0, "top_p": 1.0}  # as for speech
AUDIO_SAMPLING = {"temperature": 0.9, "top_k": 0, "top_p": 0.95}
FRAMES_PER_SECOND = 25


def prompt(model: Path) -> Array:
    """The rows that ask for a sentence of the usual length."""
    checkpoint, text = Checkpoint(str(model / "llm")), sorted(TEXTS, key=len)[len(TEXTS) // 2]
    turn = f"<|im_start|>user\nPlease convert this text to speech: {text}<|im_end|>\n"
    ids = checkpoint.tokenizer.template(f"{turn}<|im_start|>assistant\n<|sostm|>")
    rows = np.full((len(ids), 1 + checkpoint.config.group_size * checkpoint.config.channels), -1, np.int32)
    rows[:, 0] = ids
    return rows


def frames(rows: Array) -> Array:
    """The codes of a reply."""
    return rows[rows[:, 1] >= 0, 1:].reshape(-1, 8)
