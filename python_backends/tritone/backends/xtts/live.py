"""Model repositories from earlier releases name these classes."""

from tritone.backends.optional import OptionalModel


class LiveModel(OptionalModel):
    MODEL = "tritone.families.xtts.entry:LiveModel"
