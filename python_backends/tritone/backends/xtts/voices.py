"""Model repositories from earlier releases name these classes."""

from tritone.backends.optional import OptionalModel


class VoicesModel(OptionalModel):
    MODEL = "tritone.families.xtts.stages.voices:VoicesModel"
