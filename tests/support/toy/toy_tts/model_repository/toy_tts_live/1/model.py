from tritone.backends.optional import OptionalModel


class TritonPythonModel(OptionalModel):
    MODEL = "toy_tts.entry:LiveModel"
    CHECKPOINT = "toy_model"
