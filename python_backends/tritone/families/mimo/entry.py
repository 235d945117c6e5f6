"""mimo and mimo_stream: the stages chained by BLS."""

from tritone.backends import speech
from tritone.backends.instance import Instance
from tritone.core import tensors
from tritone.families.mimo.stages import open_checkpoint, open_codec
from tritone.families.mimo.steps import Stages
from tritone.families.mimo.vocoder_client import CALLS

_LOOKAHEAD = 8  # frames: two more steps, within the first run of five groups; docs/mimo.md has the gain


class MimoModel(speech.SpeechModel):
    STEM = "mimo"

    def connect(self, instance: Instance) -> Stages:
        if not (lookahead := instance.parameter("lookahead", str(_LOOKAHEAD))).isdecimal():
            raise ValueError(f"the parameter lookahead must be a whole number of frames, not {lookahead!r}")
        return Stages(
            open_checkpoint(instance),
            open_codec(instance),
            encoder=self.slow_stage("mimo_encoder", 32, {"audio_files": tensors.of_strings([""])}),
            engine=self.engine("mimo_llm"),
            vocoder=self.stage("mimo_vocoder", CALLS),
            lookahead=int(lookahead),
            max_characters=self.max_characters,
        )


class WholeModel(MimoModel, speech.WholeModel):
    pass


class StreamModel(MimoModel, speech.StreamModel):
    pass
