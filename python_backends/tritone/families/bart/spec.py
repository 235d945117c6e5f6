"""BART, which summarises."""

from tritone.engine.types import BEAM_RUNNER, EngineSpec
from tritone.families.base import ON_OWN_GPU, CheckpointOption, Family, SmallProfile, Summaries

FAMILY = Family(
    name="bart",
    title="BART",
    models=("bart", "bart_stream", "bart_generator", "briefing"),
    needs={"briefing": "xtts"},
    checkpoints=(
        CheckpointOption.of_transformers(
            "bart_model", "a BART checkpoint", "tritone.families.bart.checkpoint", "facebook/bart-large-cnn"
        ),
    ),
    engine=EngineSpec(
        "bart_generator",
        BEAM_RUNNER,
        "bart_vllm",
        {"gpu_memory_utilization": 0.22, "max_num_batched_tokens": 32768, "max_num_seqs": 640},
    ),
    summaries=Summaries(spoken="briefing"),
    small=SmallProfile(
        groups={"bart_generator": ON_OWN_GPU},
        variables={"TRITONE_BART_VLLM": {"max_num_seqs": 32, "kv_cache_memory_bytes": 900_000_000}},
        advised_below_gb=6,
    ),
)
