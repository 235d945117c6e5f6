"""Model repositories from earlier releases name these classes."""

from tritone.backends.optional import optional_model

LiveModel = optional_model("tritone.families.xtts.entry:LiveModel")
