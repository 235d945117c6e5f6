"""xtts, xtts_stream and xtts_live: the stages chained by BLS."""

from tritone.backends import live, speech
from tritone.backends.instance import Instance
from tritone.families.xtts import segments
from tritone.families.xtts.stages import open_checkpoint
from tritone.families.xtts.steps import Stages
from tritone.serving.vocoder import LANES
from tritone.voices.inputs import DEFAULT_VOICE


class XttsModel(speech.SpeechModel):
    STEM = "xtts"

    def connect(self, instance: Instance) -> Stages:
        return Stages(
            open_checkpoint(instance),
            text=self.stage("xtts_text", 4),
            conditioning=self.stage("xtts_conditioning", 8),
            engine=self.engine("xtts_gpt"),
            vocoder=self.stage("xtts_vocoder", LANES),
            latents=self.stage("xtts_latents", 1, needed=False),
            long_text=self.slow_stage("xtts_text", 4, segments.EMPTY),
            long_cloning=self.slow_stage("xtts_conditioning", 8, DEFAULT_VOICE),
        )


class WholeModel(XttsModel, speech.WholeModel):
    pass


class StreamModel(XttsModel, speech.StreamModel):
    pass


class LiveModel(XttsModel, live.LiveModel):
    pass
