from tritone.backends.optional import OptionalModel


class TritonPythonModel(OptionalModel):
    MODEL = "tritone.backends.mimo.vocoder:VocoderModel"
    CHECKPOINT = "mimo_tokenizer"
