"""Model repositories from earlier releases name these classes."""

from tritone.backends.optional import OptionalModel


class VocoderModel(OptionalModel):
    MODEL = "tritone.families.mimo.stages.vocoder:VocoderModel"
