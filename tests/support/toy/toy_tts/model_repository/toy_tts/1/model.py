from tritone.backends.optional import OptionalModel


class TritonPythonModel(OptionalModel):
    MODEL = "toy_tts.entry:WholeModel"
    CHECKPOINT = "toy_model"
