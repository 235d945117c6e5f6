"""Qwen3-TTS checkpoints with random weights, and servers for them."""

import json

from random_weights import qwen3 as weights
from support import DEVICE, SIZE, serving
from tritone.families.qwen3.spec import FAMILY

# The 0.6B model differs from the 1.7B in that its code predictor has no projection.
SIZES = {
    "small": {"1b7": weights.SMALL, "0b6": weights.SMALL_UNPROJECTED},
    "full": {"1b7": weights.FULL_1B7, "0b6": weights.FULL_0B6},
}[SIZE]
# The smallest KV cache that the engine accepts, so that a test can fill it.
_ENGINE = {"kv_cache_memory_bytes": 1, "max_num_seqs": 40, "max_num_batched_tokens": 4096}
HEADS = [(2, 1), (0, 3), (2, 2)]  # for word times, since no head of random weights follows the text


def write(folder, kind="base", size="1b7"):
    weights.write(folder, SIZES[size], kind, DEVICE)
    return folder


def serving_qwen3(folder, only=FAMILY.models, vllm=None, heads=HEADS, **options):
    """As `serving`, with one instance of each of this family's models."""
    variables = {
        "TRITONE_QWEN3_MODEL": str(folder),
        "TRITONE_QWEN3_VLLM": json.dumps(_ENGINE | (vllm or {})),
        "TRITONE_QWEN3_ALIGNMENT_HEADS": ",".join(f"{layer}:{head}" for layer, head in heads),
        "TRITONE_QWEN3_CODEC_SLOTS": "64",
        "OMP_NUM_THREADS": "1",  # more only slow a small model down
    }
    return serving("", only=only, variables=variables | options.pop("variables", {}), lean=True, **options)
