from tritone.backends.optional import OptionalModel


class TritonPythonModel(OptionalModel):
    MODEL = "tritone.families.bart.entry:WholeModel"
    CHECKPOINT = "bart_model"
