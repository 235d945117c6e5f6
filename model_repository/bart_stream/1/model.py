from tritone.backends.bart.summary import StreamModel


class TritonPythonModel(StreamModel):
    pass
