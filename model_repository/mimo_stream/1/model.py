from tritone.backends.optional import OptionalModel


class TritonPythonModel(OptionalModel):
    MODEL = "tritone.backends.mimo.entry:StreamModel"
    CHECKPOINT = "mimo_model"
