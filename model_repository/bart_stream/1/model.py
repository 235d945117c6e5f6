from tritone.backends.optional import OptionalModel


class TritonPythonModel(OptionalModel):
    MODEL = "tritone.backends.bart.summary:StreamModel"
    CHECKPOINT = "bart_model"
