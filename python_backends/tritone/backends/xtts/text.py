"""Model repositories from earlier releases name these classes."""

from tritone.backends.optional import OptionalModel


class TextModel(OptionalModel):
    MODEL = "tritone.families.xtts.stages.text:TextModel"
