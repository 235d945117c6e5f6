from tritone.backends.optional import optional_model

TritonPythonModel = optional_model("toy_tts.entry:LiveModel", checkpoint="toy_model")
