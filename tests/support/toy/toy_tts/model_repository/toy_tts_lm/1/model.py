from tritone.backends.optional import OptionalModel


class TritonPythonModel(OptionalModel):
    MODEL = "toy_tts.lm:LmModel"
    CHECKPOINT = "toy_model"
