from tritone.backends.optional import OptionalModel


class TritonPythonModel(OptionalModel):
    MODEL = "tritone.families.mimo.stages.llm:LlmModel"
    CHECKPOINT = "mimo_model"
