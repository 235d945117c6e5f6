"""Model repositories from earlier releases name these classes."""

from tritone.backends.optional import OptionalModel


class EncoderModel(OptionalModel):
    MODEL = "tritone.families.mimo.stages.encoder:EncoderModel"
