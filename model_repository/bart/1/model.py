from tritone.backends.optional import OptionalModel


class TritonPythonModel(OptionalModel):
    MODEL = "tritone.backends.bart.summary:WholeModel"
    CHECKPOINT = "bart_model"
