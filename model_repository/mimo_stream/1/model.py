from tritone.backends.mimo.entry import StreamModel


class TritonPythonModel(StreamModel):
    pass
