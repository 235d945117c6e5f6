"""XTTS-v2, the default family."""

from tritone.engine.types import TOKEN_RUNNER, EngineSpec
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
from tritone.families.xtts import samples
from tritone.families.xtts.checkpoint.choose import choose_model, is_built_in, name_model

_STAGES = ("xtts_text", "xtts_conditioning", "xtts_gpt", "xtts_vocoder")
_ENSEMBLE = ("xtts_latents", "xtts_ensemble")
_CHECKPOINT = "nano, or a checkpoint's folder or hub id, such as coqui/XTTS-v2"
_SMALL_ENGINE = {"max_num_seqs": 24, "max_num_batched_tokens": 512, "kv_cache_memory_bytes": 600_000_000}

FAMILY = Family(
    name="xtts",
    title="XTTS",
    default=True,
    models=("xtts", "xtts_stream", "xtts_live", "xtts_voices", *_STAGES, *_ENSEMBLE),
    checkpoints=(CheckpointOption("model", _CHECKPOINT, choose_model, name_model, is_built_in),),
    engine=EngineSpec("xtts_gpt", TOKEN_RUNNER, "vllm", leaves_gib=7.25),
    speech=Speech(
        _STAGES,
        options=(
            Option("repetition_penalty", float),
            Option("gpt_cond_len", int),
            Option("gpt_cond_chunk_len", int),
            Option("max_ref_len", int, fields=("max_ref_length", "max_ref_len")),
            Option("trim_silence", bool, fields=("enhance_speech",)),
            Option("level_loudness", bool, fields=("enhance_speech",)),
        ),
        aliases=OPENAI_MODELS,
        cloning=True,
        named_voices=True,
        voice_store=True,
        coqui_latents=True,
        text_in_pieces=True,
        speed=True,
        pronunciations=True,
        word_stages=("xtts_latents",),
    ),
    small=SmallProfile(
        groups={"xtts_conditioning": ON_CPU, "xtts_gpt": ON_OWN_GPU, "xtts_vocoder": ON_OWN_GPU},
        variables={"TRITONE_VLLM": _SMALL_ENGINE, "TRITONE_MAX_FRAMES": 256},
        omits=_ENSEMBLE,
        advised_below_gb=8,
    ),
    samples=Samples(samples.stage_inputs, samples.compare, ("xtts_latents", "xtts_vocoder")),
)
