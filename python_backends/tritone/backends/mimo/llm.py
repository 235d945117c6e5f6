"""Model repositories from earlier releases name these classes."""

from tritone.backends.optional import OptionalModel


class LlmModel(OptionalModel):
    MODEL = "tritone.families.mimo.stages.llm:LlmModel"
