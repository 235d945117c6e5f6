from tritone.backends.optional import OptionalModel


class TritonPythonModel(OptionalModel):
    MODEL = "tritone.backends.mimo.llm:LlmModel"
    CHECKPOINT = "mimo_model"
