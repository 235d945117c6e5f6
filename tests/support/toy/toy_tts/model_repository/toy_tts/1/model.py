from tritone.backends.optional import optional_model

TritonPythonModel = optional_model("toy_tts.entry:WholeModel", checkpoint="toy_model")
