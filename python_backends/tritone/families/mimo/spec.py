"""MiMo-Audio, which speaks, transcribes and converses."""

from tritone.engine.types import CODEBOOK_RUNNER, EngineSpec
from tritone.families.base import ON_OWN_GPU, CheckpointOption, Family, Option, SmallProfile, Speech

_STAGES = ("mimo_encoder", "mimo_llm", "mimo_vocoder")
_CHECKPOINT = "tritone.families.mimo.checkpoint"
# More tokens in a step would hold up the running streams for long.
_ENGINE = {"gpu_memory_utilization": 0.35, "max_num_batched_tokens": 2048, "max_num_seqs": 512}

FAMILY = Family(
    name="mimo",
    title="MiMo-Audio",
    models=("mimo", "mimo_stream", *_STAGES),
    checkpoints=(
        CheckpointOption.of_transformers(
            "mimo_model", "MiMo-Audio's language model", _CHECKPOINT, "XiaomiMiMo/MiMo-Audio-7B-Instruct"
        ),
        CheckpointOption.of_transformers(
            "mimo_tokenizer", "its audio tokenizer", f"{_CHECKPOINT}.codec", "XiaomiMiMo/MiMo-Audio-Tokenizer"
        ),
    ),
    engine=EngineSpec("mimo_llm", CODEBOOK_RUNNER, "mimo_vllm", _ENGINE),
    speech=Speech(
        _STAGES,
        options=(
            Option(
                "instruction", str, "how to say it, such as 'in a tired whisper'", fields=("instructions",)
            ),
            Option("think", bool, "reason in text before speaking (on with a voice or an instruction)"),
            Option("lookahead", int, "frames of 40 ms that a stream holds back"),
            Option("audio_temperature", float),
            Option("audio_top_p", float),
            Option("audio_top_k", int),
        ),
        cloning=True,
        transcription=True,
    ),
    small=SmallProfile(
        groups=dict.fromkeys(_STAGES, ON_OWN_GPU),
        advised_below_gb=56,  # where its default share of the card holds little more than the weights
        variables={
            "TRITONE_MIMO_VLLM": {"max_num_seqs": 16, "kv_cache_memory_bytes": 2_500_000_000},
            "TRITONE_MIMO_CACHE_FRAMES": 3000,
        },
    ),
    beside={"xtts": {"TRITONE_VLLM": {"gpu_memory_utilization": 0.15}}},  # so that every family fits 80 GB
)
