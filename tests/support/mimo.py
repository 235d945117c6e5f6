"""MiMo-Audio's models in a running server."""

import json

from support import add_models

MODELS = ["mimo_encoder", "mimo_llm", "mimo_vocoder", "mimo", "mimo_stream"]


def load(server, folder, models=MODELS):
    engine = {"gpu_memory_utilization": 0.12, "max_num_seqs": 64}
    given = {
        "mimo_model": str(folder / "llm"),
        "mimo_tokenizer": str(folder / "tokenizer"),
        "mimo_vllm": json.dumps(engine),
    }
    add_models(server, models, given)
