"""qwen3_voices: add, list and remove stored voices."""

from tritone.backends.voices import VoiceStoreModel
from tritone.families.qwen3 import voice


class VoicesModel(VoiceStoreModel):
    STEM = "qwen3"
    INPUTS, OPTIONS, TENSORS = voice.INPUTS, voice.OPTIONS, voice.Voice._fields
    PRECOMPUTED = "speaker_embedding"
    MAX_SECONDS = voice.MAX_SECONDS
