from tritone.backends.mimo.entry import WholeModel


class TritonPythonModel(WholeModel):
    pass
