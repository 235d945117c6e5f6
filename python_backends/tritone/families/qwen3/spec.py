"""Qwen3-TTS, whose licence allows commercial use."""

from tritone.engine.types import FRAME_RUNNER, EngineSpec
from tritone.families.base import (
    ON_CPU,
    ON_OWN_GPU,
    OPENAI_MODELS,
    CheckpointOption,
    Family,
    Option,
    Samples,
    SmallProfile,
    Speech,
)
from tritone.families.qwen3 import samples

_STAGES = ("qwen3_conditioning", "qwen3_talker", "qwen3_codec")
_CHECKPOINT = "tritone.families.qwen3.checkpoint"
_ENGINE = {"gpu_memory_utilization": 0.4, "max_num_batched_tokens": 4096, "max_num_seqs": 768}
_SMALL_ENGINE = {"max_num_seqs": 16, "max_num_batched_tokens": 512, "kv_cache_memory_bytes": 800_000_000}

FAMILY = Family(
    name="qwen3",
    title="Qwen3-TTS",
    models=("qwen3", "qwen3_stream", "qwen3_live", "qwen3_voices", *_STAGES),
    checkpoints=(
        CheckpointOption.of_transformers(
            "qwen3_model", "Qwen3-TTS", _CHECKPOINT, "Qwen/Qwen3-TTS-12Hz-1.7B-Base"
        ),
    ),
    engine=EngineSpec("qwen3_talker", FRAME_RUNNER, "qwen3_vllm", _ENGINE, leaves_gib=6),
    speech=Speech(
        _STAGES,
        options=(
            Option(
                "instruction", str, "how to say it, such as 'in a tired whisper'", fields=("instructions",)
            ),
            Option("reference_text", str, "what the recordings say", fields=("ref_text", "reference_text")),
            Option("trim_silence", bool, fields=("enhance_speech",)),
            Option("level_loudness", bool, fields=("enhance_speech",)),
            Option("non_streaming_mode", bool),
            Option("repetition_penalty", float),
            Option("audio_temperature", float),
            Option("audio_top_p", float),
            Option("audio_top_k", int),
        ),
        aliases=OPENAI_MODELS,
        languages=("de", "en", "es", "fr", "it", "ja", "ko", "pt", "ru", "zh"),
        cloning=True,
        named_voices=True,
        voice_store=True,
        invents_voices=True,
        text_in_pieces=True,
        pronunciations=True,
    ),
    samples=Samples(samples.stage_inputs, samples.compare, ("qwen3_codec",), "bfloat16"),
    small=SmallProfile(
        groups={"qwen3_conditioning": ON_CPU, "qwen3_talker": ON_OWN_GPU, "qwen3_codec": ON_OWN_GPU},
        variables={
            "TRITONE_QWEN3_VLLM": _SMALL_ENGINE,
            "TRITONE_QWEN3_CODEC_FRAMES": 64,
            "TRITONE_QWEN3_CODEC_SLOTS": 64,
        },
        advised_below_gb=20,
    ),
)
