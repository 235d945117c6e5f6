from tritone.backends.mimo.vocoder import VocoderModel


class TritonPythonModel(VocoderModel):
    pass
