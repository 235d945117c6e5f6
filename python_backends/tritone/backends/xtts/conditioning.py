"""Model repositories from earlier releases name these classes."""

from tritone.backends.optional import optional_model

ConditioningModel = optional_model("tritone.families.xtts.stages.conditioning:ConditioningModel")
