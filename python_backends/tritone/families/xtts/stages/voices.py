"""xtts_voices: add, list and remove stored voices."""

from tritone.backends.voices import VoiceStoreModel
from tritone.families.xtts import voice


class VoicesModel(VoiceStoreModel):
    STEM = "xtts"
    INPUTS, OPTIONS, TENSORS = voice.INPUTS, voice.CloningOptions._fields, voice.Voice._fields
    PRECOMPUTED = "gpt_cond_latent with speaker_embedding"
    MAX_SECONDS = voice.MAX_SECONDS
