from tritone.backends.optional import OptionalModel


class TritonPythonModel(OptionalModel):
    MODEL = "tritone.families.bart.generator:GeneratorModel"
    CHECKPOINT = "bart_model"
