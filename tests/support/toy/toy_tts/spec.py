from pathlib import Path

from tritone.engine.types import TOKEN_RUNNER, EngineSpec
from tritone.families.base import CheckpointOption, Family, Option, Speech


def locate(ref):
    return str(Path(ref or Path(__file__).with_name("voices.json")).absolute())


FAMILY = Family(
    name="toy_tts",
    title="Toy",
    models=("toy_tts", "toy_tts_stream", "toy_tts_live", "toy_tts_lm"),
    repository=Path(__file__).with_name("model_repository"),
    checkpoints=(CheckpointOption("toy_model", "a JSON file of each voice's frequency", locate, locate),),
    engine=EngineSpec(
        "toy_tts_lm", TOKEN_RUNNER, "toy_vllm", {"max_num_seqs": 8, "max_num_batched_tokens": 128}
    ),
    speech=Speech(
        stages=("toy_tts_lm",),
        options=(Option("octave", int, "how many octaves higher"),),
        named_voices=True,
        text_in_pieces=True,
    ),
)
