"""The voices that come with a checkpoint."""

from tritone.checkpoints import safe_load
from tritone.core.errors import CheckpointError
from tritone.families.xtts.checkpoint.files import Files
from tritone.families.xtts.voice import Voice


def builtin_voices(files: Files) -> dict[str, Voice]:
    if files.speakers is None:
        return {}
    try:
        return {
            name: Voice(
                entry["gpt_cond_latent"].detach().float().flatten(0, -2).contiguous().numpy(),
                entry["speaker_embedding"].detach().float().flatten().numpy(),
            )
            for name, entry in safe_load.load(files.speakers).items()
        }
    except (KeyError, AttributeError, TypeError, IndexError) as error:
        raise CheckpointError(f"{files.speakers} is not a file of XTTS speakers") from error
