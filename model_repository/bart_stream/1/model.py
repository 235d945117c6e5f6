from tritone.backends.optional import optional_model

TritonPythonModel = optional_model("tritone.families.bart.entry:StreamModel", checkpoint="bart_model")
