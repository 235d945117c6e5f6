from tritone.backends.mimo.llm import LlmModel


class TritonPythonModel(LlmModel):
    pass
