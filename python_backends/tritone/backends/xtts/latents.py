"""Model repositories from earlier releases name these classes."""

from tritone.backends.optional import OptionalModel


class LatentsModel(OptionalModel):
    MODEL = "tritone.families.xtts.stages.latents:LatentsModel"
