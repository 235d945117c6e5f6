from tritone.backends.optional import optional_model

TritonPythonModel = optional_model("tritone.families.bart.entry:WholeModel", checkpoint="bart_model")
