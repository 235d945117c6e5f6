from tritone.backends.optional import optional_model

TritonPythonModel = optional_model("tritone.families.qwen3.entry:StreamModel", checkpoint="qwen3_model")
