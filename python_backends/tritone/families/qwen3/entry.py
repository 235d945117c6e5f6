"""qwen3, qwen3_stream and qwen3_live: the stages chained by BLS."""

from tritone.backends import live, speech
from tritone.backends.instance import Instance
from tritone.families.qwen3 import codec_client, voice
from tritone.families.qwen3.checkpoint.codec_config import read_codec_config
from tritone.families.qwen3.stages import open_checkpoint
from tritone.families.qwen3.steps import Stages
from tritone.families.qwen3.voice_client import VoiceClient


class Qwen3Model(speech.SpeechModel):
    STEM = "qwen3"

    def connect(self, instance: Instance) -> Stages:
        checkpoint = open_checkpoint(instance)
        codec = read_codec_config(checkpoint.folder)
        return Stages(
            checkpoint,
            codec,
            voices=VoiceClient(
                self.stage("qwen3_conditioning", 8), self.slow_stage("qwen3_conditioning", 8, voice.DEFAULT)
            ),
            engine=self.engine("qwen3_talker"),
            choose_heads=self.stage("qwen3_talker", 2),
            codec=codec_client.CodecClient(self.stage("qwen3_codec", codec_client.CALLS), codec),
        )


class WholeModel(Qwen3Model, speech.WholeModel):
    pass


class StreamModel(Qwen3Model, speech.StreamModel):
    pass


class LiveModel(Qwen3Model, live.LiveModel):
    pass
