"""Model repositories from earlier releases name these classes."""

from tritone.backends.optional import optional_model

VocoderModel = optional_model("tritone.families.mimo.stages.vocoder:VocoderModel")
