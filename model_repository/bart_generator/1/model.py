from tritone.backends.optional import optional_model

TritonPythonModel = optional_model("tritone.families.bart.generator:GeneratorModel", checkpoint="bart_model")
