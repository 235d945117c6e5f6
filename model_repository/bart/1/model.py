from tritone.backends.bart.summary import WholeModel


class TritonPythonModel(WholeModel):
    pass
