from tritone.backends.optional import optional_model

TritonPythonModel = optional_model("tritone.families.mimo.stages.llm:LlmModel", checkpoint="mimo_model")
