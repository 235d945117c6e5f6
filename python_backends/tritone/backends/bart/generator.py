"""Model repositories from earlier releases name these classes."""

from tritone.backends.optional import optional_model

GeneratorModel = optional_model("tritone.families.bart.generator:GeneratorModel")
