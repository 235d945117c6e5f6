"""Model repositories from earlier releases name these classes."""

from tritone.backends.optional import OptionalModel


class ConditioningModel(OptionalModel):
    MODEL = "tritone.families.xtts.stages.conditioning:ConditioningModel"
