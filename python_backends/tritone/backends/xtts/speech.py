"""Model repositories from earlier releases name these classes."""

from tritone.backends.optional import OptionalModel


class WholeModel(OptionalModel):
    MODEL = "tritone.families.xtts.entry:WholeModel"


class StreamModel(OptionalModel):
    MODEL = "tritone.families.xtts.entry:StreamModel"
