"""Model repositories from earlier releases name these classes."""

from tritone.backends.optional import OptionalModel


class WholeModel(OptionalModel):
    MODEL = "tritone.families.bart.entry:WholeModel"


class StreamModel(OptionalModel):
    MODEL = "tritone.families.bart.entry:StreamModel"
