"""Model repositories from earlier releases name these classes."""

from tritone.backends.optional import optional_model

LlmModel = optional_model("tritone.families.mimo.stages.llm:LlmModel")
