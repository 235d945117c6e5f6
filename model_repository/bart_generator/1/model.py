from tritone.backends.optional import OptionalModel


class TritonPythonModel(OptionalModel):
    MODEL = "tritone.backends.bart.generator:GeneratorModel"
    CHECKPOINT = "bart_model"
