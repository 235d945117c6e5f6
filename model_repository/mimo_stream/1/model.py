from tritone.backends.optional import OptionalModel


class TritonPythonModel(OptionalModel):
    MODEL = "tritone.families.mimo.entry:StreamModel"
    CHECKPOINT = "mimo_model"
