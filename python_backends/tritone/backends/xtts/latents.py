"""Model repositories from earlier releases name these classes."""

from tritone.backends.optional import optional_model

LatentsModel = optional_model("tritone.families.xtts.stages.latents:LatentsModel")
