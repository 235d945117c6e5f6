"""Model repositories from earlier releases name these classes."""

from tritone.backends.optional import optional_model

WholeModel = optional_model("tritone.families.bart.entry:WholeModel")
StreamModel = optional_model("tritone.families.bart.entry:StreamModel")
