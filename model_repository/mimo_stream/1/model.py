from tritone.backends.optional import optional_model

TritonPythonModel = optional_model("tritone.families.mimo.entry:StreamModel", checkpoint="mimo_model")
