"""Model repositories from earlier releases name these classes."""

from tritone.backends.optional import OptionalModel


class GeneratorModel(OptionalModel):
    MODEL = "tritone.families.bart.generator:GeneratorModel"
