"""Model repositories from earlier releases name these classes."""

from tritone.backends.optional import OptionalModel


class GptModel(OptionalModel):
    MODEL = "tritone.families.xtts.stages.gpt:GptModel"
