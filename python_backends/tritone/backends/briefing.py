"""Model repositories from earlier releases name these classes."""

from tritone.backends.optional import optional_model

BriefingModel = optional_model("tritone.families.bart.briefing:BriefingModel")
