from tritone.backends.optional import OptionalModel


class TritonPythonModel(OptionalModel):
    MODEL = "toy_tts.entry:StreamModel"
    CHECKPOINT = "toy_model"
