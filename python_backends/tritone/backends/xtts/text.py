"""Model repositories from earlier releases name these classes."""

from tritone.backends.optional import optional_model

TextModel = optional_model("tritone.families.xtts.stages.text:TextModel")
