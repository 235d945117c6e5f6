from tritone.backends.mimo.encoder import EncoderModel


class TritonPythonModel(EncoderModel):
    pass
