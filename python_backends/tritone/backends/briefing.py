"""Model repositories from earlier releases name these classes."""

from tritone.backends.optional import OptionalModel


class BriefingModel(OptionalModel):
    MODEL = "tritone.families.bart.briefing:BriefingModel"
