"""Model repositories from earlier releases name these classes."""

from tritone.backends.optional import optional_model

GptModel = optional_model("tritone.families.xtts.stages.gpt:GptModel")
