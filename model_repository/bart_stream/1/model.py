from tritone.backends.optional import OptionalModel


class TritonPythonModel(OptionalModel):
    MODEL = "tritone.families.bart.entry:StreamModel"
    CHECKPOINT = "bart_model"
