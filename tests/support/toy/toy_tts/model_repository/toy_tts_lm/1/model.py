from tritone.backends.optional import optional_model

TritonPythonModel = optional_model("toy_tts.lm:LmModel", checkpoint="toy_model")
