from tritone.backends.bart.generator import GeneratorModel


class TritonPythonModel(GeneratorModel):
    pass
