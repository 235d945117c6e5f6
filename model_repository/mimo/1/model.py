from tritone.backends.optional import OptionalModel


class TritonPythonModel(OptionalModel):
    MODEL = "tritone.families.mimo.entry:WholeModel"
    CHECKPOINT = "mimo_model"
