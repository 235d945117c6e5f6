from tritone.backends.optional import OptionalModel


class TritonPythonModel(OptionalModel):
    MODEL = "tritone.backends.mimo.entry:WholeModel"
    CHECKPOINT = "mimo_model"
